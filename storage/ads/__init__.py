"""What the ads learner keeps: counts, a sample of clicks, the cLSTM's versions, and which rankings are published."""

from storage.ads.erasure import erase

__all__ = ["erase"]
