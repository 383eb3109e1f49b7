if schedule.cells <= LOGIN_NODE_CELLS:

    localrules:
        collect_estimates,
        observed,
        summarise,
        write_report,


rule collect_estimates:
    input:
        instructions=schedule.stages["collect"],
        receipts=schedule.receipts(observed=False),
    output:
        multiext(f"{RESULTS}/estimates", ".parquet", ".csv"),
        f"{RESULTS}/provenance.json",
        receipt=schedule.stage_receipt("collect"),
    log:
        f"{RESULTS}/logs/collect.log",
    conda:
        "../envs/plasmode.yaml"
    resources:
        mem_mb=gathering_memory,
        runtime=gathering_minutes,
    params:
        job=[*JOB, "collect", RESULTS],
    shell:
        "{params.job:q} {input.instructions:q} {output.receipt:q} >{log:q} 2>&1"


use rule collect_estimates as observed with:
    input:
        instructions=schedule.stages["observed"],
        receipts=schedule.receipts(observed=True),
    output:
        multiext(f"{RESULTS}/observed", ".parquet", ".csv"),
        receipt=schedule.stage_receipt("observed"),
    log:
        f"{RESULTS}/logs/observed.log",
    params:
        job=[*JOB, "observed", RESULTS],


use rule collect_estimates as summarise with:
    input:
        rules.collect_estimates.output,
        rules.observed.output,
        instructions=schedule.stages["summary"],
    output:
        f"{RESULTS}/summary.csv",
        f"{RESULTS}/verdict.json",
        receipt=schedule.stage_receipt("summary"),
    log:
        f"{RESULTS}/logs/summary.log",
    params:
        job=[*JOB, "summary", RESULTS],


use rule collect_estimates as write_report with:
    input:
        rules.collect_estimates.output,
        rules.observed.output,
        instructions=schedule.stages["report"],
    output:
        f"{RESULTS}/report.html",
        receipt=schedule.stage_receipt("report"),
    log:
        f"{RESULTS}/logs/report.log",
    params:
        job=[*JOB, "report", RESULTS],
