"""`python -m adtide`."""

from adtide.cli import main

if __name__ == "__main__":
    main()
