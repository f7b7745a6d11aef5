"""A command's `--help`, with its options in groups and the common ones first."""

import click

_COMMON = "Options"
_GROUPS = {
    _COMMON: "agents choices files repo rounds budget_usd dry_run as_json",
    "Question and material": "topic topic_file description output_schema exclude encoding "
    "show_keys run_code",
    "After an earlier review": "since dismiss whole",
    "Reading FILE": "question_column context_column choices_column gold_column id_column "
    "hide_column sheet gold_form",
    "Seats": "debaters perspectives panel moderator judges standby tier reasoning temperature",
    "Debate and verdict": "protocol consensus escalate resolution vote_rule calibration top_k tone",
    "Limits": "words max_tokens budget_tokens timeout deadline",
    "Running it": "concurrency retry fresh detach transcript review",
    "Exit code": "expect fail_on default_fail_on allow_gaps require min_probability",
}
"""The options of each group, by their parameter names.

An option that is in no group is a command's own, and comes first.
"""


class GroupedHelp(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows = {
            str(param.name): row
            for param in self.get_params(ctx)
            if isinstance(param, click.Option) and (row := param.get_help_record(ctx))
        }
        groups = {
            title: [rows.pop(name) for name in names.split() if name in rows]
            for title, names in _GROUPS.items()
        }
        *own, help_itself = rows.values()
        groups[_COMMON] = [*own, *groups[_COMMON], help_itself]
        for title, group in groups.items():
            if group:
                with formatter.section(title):
                    formatter.write_dl(group, col_max=24)
