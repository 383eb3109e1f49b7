# Write a block of replicates. Scenarios that simulate alike share their draws.
rule draw:
    input:
        ancient(f"{RESULTS}/work/draws/{{draws}}/generator.json"),
    output:
        f"{RESULTS}/work/draws/{{draws}}/from-{{first}}.parquet",
    log:
        f"{RESULTS}/logs/draw/{{draws}}/from-{{first}}.log",
    localrule: True
    conda:
        "../envs/plasmode.yaml"
    resources:
        mem_mb=1000,
        runtime=5,
    params:
        job=[*JOB, "draw", RESULTS],
    shell:
        "{params.job:q} {input:q} {output:q} >{log:q} 2>&1"


# One scenario, replicate and estimator; with replicates_per_job, several of the last two.
rule estimate:
    input:
        task=ancient(f"{RESULTS}/work/jobs/{{pack}}/task.json"),
        draws=draw_files,
    output:
        f"{RESULTS}/work/jobs/{{pack}}/{{span}}.done",
    log:
        f"{RESULTS}/logs/estimate/{{pack}}/{{span}}.log",
    group:
        bundle
    conda:
        "../envs/plasmode.yaml"
    resources:
        mem_mb=fitting_memory,
        runtime=fitting_minutes,
    params:
        job=[*JOB, "estimate", RESULTS],
    shell:
        "{params.job:q} {input.task:q} {output:q} >{log:q} 2>&1"


use rule estimate as fit_observed with:
    input:
        task=ancient(f"{RESULTS}/work/jobs/{{pack}}/task.json"),
    output:
        f"{RESULTS}/work/jobs/{{pack}}/observed.done",
    log:
        f"{RESULTS}/logs/observed/{{pack}}.log",
