# grf's causal forest at its defaults, on one thread.
# Rscript forests.R data.csv answers.json
# The data have A, Y, covariates whose names start with x or z, and perhaps cluster.
suppressMessages(library(grf))

causal_answers <- function(data, seed) {
  x <- as.matrix(data[grep("^[xz]", names(data))])
  seconds <- system.time({
    forest <- causal_forest(x, data$Y, data$A, clusters = data$cluster, num.threads = 1, seed = seed)
    ate <- suppressWarnings(average_treatment_effect(forest))
  })
  att <- suppressWarnings(average_treatment_effect(forest, target.sample = "treated"))
  list(
    seconds = sum(seconds[c("user.self", "sys.self")]), ate = unname(ate), att = unname(att),
    outcome = forest$Y.hat, propensity = forest$W.hat, effect = c(forest$predictions)
  )
}

if (sys.nframe() == 0) {
  arguments <- commandArgs(trailingOnly = TRUE)
  answers <- causal_answers(read.csv(arguments[1]), seed = 1)
  jsonlite::write_json(answers, arguments[2], digits = NA, auto_unbox = TRUE)
}
