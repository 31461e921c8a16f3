"""The command ``plugdx monitor``."""

from pathlib import Path

from plugdx.commands import Arguments, Command, Parser

_MOST_SAID = 10


class Monitor(Command):
    """Check whether new records have shifted. The status is 1 on an alarm."""

    function = f"{__name__}.flow:monitor"

    def add_arguments(self, parser: Parser) -> None:
        parser.add_model()
        parser.add_data("new records; with labels, the certificate is tested too")
        parser.add_out("DIR", "the folder for metrics.json and report.html")
        parser.add_argument(
            "--by",
            metavar="COLUMN",
            help="a column of dates, to check each period and draw the trend",
        )
        parser.add_argument(
            "--reference",
            metavar="FILE",
            type=Path,
            help="records to compare with (default: the figures that the model keeps)",
        )

    def run(self, arguments: Arguments) -> int:
        from .flow import monitor

        metrics = monitor(
            arguments.load_model(),
            arguments.data,
            arguments.out,
            by=arguments.by,
            reference=arguments.reference,
            **arguments.reading,
        )
        alarms = [found for found in metrics["changes"] if found["alarm"]]
        print(f"{'Alarm' if metrics['alarms'] else 'No alarm'} in {metrics['records']:,} records.")
        for found in alarms[:_MOST_SAID]:
            print(f"  {found['subject']}: {found['finding']}")
        if len(alarms) > _MOST_SAID:
            print(f"  and {len(alarms) - _MOST_SAID} more")
        if followed := metrics["certificate"]:
            print(f"Certificate: {followed['verdict']}")
        print(f"Wrote {arguments.out / 'report.html'} and {arguments.out / 'metrics.json'}.")
        return int(bool(metrics["alarms"]))
