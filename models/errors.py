"""The one exception that is shown to users as it stands."""


class UserError(Exception):
    """Something that the user can put right. The message names the cause and, where there is one, the fix."""
