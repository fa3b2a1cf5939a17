"""A Snowflake stand-in: fakesnow's server, bent to what real Snowflake accepts, refuses and returns.

It patches private parts of fakesnow, so it holds for the versions in rig/requirements.txt only.

It still differs from Snowflake: it has one writer at a time, accepts any credentials, ignores grants and
column comments, creates a session's database at login, and refuses every change of a column's type.
PUT takes one file and always overwrites, COPY needs its own FILE_FORMAT, and there is no browser sign-in.
"""

import os

# Before the Snowflake connector is imported: no telemetry, and no probe of cloud metadata services.
os.environ["SNOWFLAKE_DISABLE_PLATFORM_DETECTION"] = "true"
os.environ["SNOWFLAKE_DISABLE_MINICORE"] = "true"
