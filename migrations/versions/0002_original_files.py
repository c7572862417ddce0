"""Let a dataset keep its uploaded file, and the options that were set for reading it."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

# These were never guessed, so the ones in `reading` are the user's. They also apply to a typed table.
NEVER_GUESSED = ("types", "gap_words", "kept_words", "match_case")


def upgrade() -> None:
    op.add_column("datasets", sa.Column("original_blob", sa.String(), nullable=True))
    datasets, database = sa.table("datasets", sa.column("id"), sa.column("profile", sa.JSON)), op.get_bind()
    for dataset_id in database.scalars(sa.select(datasets.c.id)).all():
        this = datasets.c.id == dataset_id
        profile = database.scalars(sa.select(datasets.c.profile).where(this)).one()
        if options := {name: value for name, value in profile["reading"].items() if name in NEVER_GUESSED and value}:
            database.execute(datasets.update().where(this).values(profile=profile | {"options": options}))
