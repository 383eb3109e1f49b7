# Makes forests.json: grf's causal forest at its defaults, and how far another seed moves it.
# Run from this folder: python forests_data.py FOLDER && Rscript forests.R FOLDER
source("../../benchmarks/forests.R")
answers <- sapply(c("plain", "clustered"), simplify = FALSE, function(name) {
  data <- read.csv(file.path(commandArgs(trailingOnly = TRUE), paste0(name, ".csv")))
  first <- causal_answers(data, seed = 1)
  second <- causal_answers(data, seed = 100000)
  rows <- c("outcome", "propensity", "effect")
  noise <- sapply(rows, simplify = FALSE, function(k) sqrt(mean((first[[k]] - second[[k]])^2)))
  c(first[c("ate", "att")], list(noise = noise), lapply(first[rows], round, 4))
})
jsonlite::write_json(answers, "forests.json", digits = 6, auto_unbox = TRUE)
