"""For Airflow 3: a summary of each day, and a rollup of its month. Retries and backfills are safe."""

import datetime as dt

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG
from airflow.timetables.interval import CronDataIntervalTimetable

RUN = "motherlode run configs/scheduled/{}.toml --date {{{{ ds }}}}"

with DAG(
    "busiest_flows",
    schedule=CronDataIntervalTimetable("30 1 * * *", "UTC"),  # so `ds` is the day that has ended
    start_date=dt.datetime(2024, 4, 1, tzinfo=dt.UTC),
    max_active_runs=1,  # two days of a month write the same rollup
    default_args={"retries": 2, "cwd": "/opt/motherlode"},
):
    daily = BashOperator(task_id="daily", bash_command=RUN.format("daily"))
    monthly = BashOperator(task_id="monthly", bash_command=RUN.format("monthly"))
    daily >> monthly
