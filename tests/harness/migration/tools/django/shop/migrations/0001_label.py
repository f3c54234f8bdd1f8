import os

from django.db import migrations, models

IS_FAULTY = os.environ["STEP"] == "faulty"
FIELDS = [("id", models.AutoField(primary_key=True)), ("city", models.CharField(max_length=20, null=True))]


class Migration(migrations.Migration):
    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[migrations.CreateModel("User", FIELDS, {"db_table": "users"})]
        ),
        migrations.AddField("User", "label", models.IntegerField(null=True, db_index=IS_FAULTY)),
        *[migrations.RemoveField("User", "city")] * IS_FAULTY,
    ]
