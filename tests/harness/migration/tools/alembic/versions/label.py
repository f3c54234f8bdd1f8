import os

import sqlalchemy as sa
from alembic import op

revision, down_revision = "label", None


def upgrade():
    op.add_column("users", sa.Column("label", sa.Text))
    if os.environ["STEP"] == "faulty":
        op.create_index("users_label", "users", ["label"])
        op.drop_column("users", "city")
