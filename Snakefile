include: "workflow/Snakefile"


# Snakemake ignores an included file's default target.
rule all:
    default_target: True
    input:
        rules.study.input,
