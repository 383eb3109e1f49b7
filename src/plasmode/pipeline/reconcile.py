"""Telling Snakemake what is left to do. Stored results decide that, and receipts only mirror them.

Snakemake deletes a job's outputs when it fails or reruns, so the results are not its outputs.
"""

from pathlib import Path

from plasmode.pipeline.draws import discard_damaged
from plasmode.pipeline.plan import Plan
from plasmode.pipeline.stages import is_current
from plasmode.pipeline.store import Series


def reconcile(plan: Plan) -> int:
    """Give exactly the finished jobs a receipt, and return how many jobs are left."""
    schedule, left = plan.schedule, 0
    folder, needed = Path(schedule.folder), set()
    for name, pack in schedule.packs.items():
        # Listed before the cells are, so that a job that ends meanwhile keeps its receipt.
        receipts = set(map(str, (folder / "work" / "jobs" / name).iterdir()))
        missing: set[int] = set()
        for member in plan.members[name]:
            missing |= set(member.span) - Series(folder, member.key).finished(member.span)
        for span in pack.spans():
            receipt = schedule.receipt(name, span)
            if missing.isdisjoint(span):
                if receipt not in receipts:
                    Path(receipt).touch()
                continue
            left += 1
            needed.update(pack.draw_files(span))
            if receipt in receipts:
                Path(receipt).unlink(missing_ok=True)
    discard_damaged(map(Path, needed))

    for stage, instructions in schedule.stages.items():
        receipt_file = Path(schedule.stage_receipt(stage))
        if not is_current(folder, receipt_file):
            left += 1
            receipt_file.unlink(missing_ok=True)
            # Its new date outdates each output, also for a user who asks for just that file.
            Path(instructions).touch()
    return left
