# Does quitting smoking cause weight gain, and which estimator should say? A first look at the
# NHEFS cohort: fewer replicates, folds, repeats and trees than a study for publication would use.
name: nhefs
seed: 1
replicates: 100
replicates_per_job: 50

data:
  dataset: nhefs
  treatment: qsmk
  outcome: wt82_71

scenarios:
  correct:
    simulate: &textbook
      treatment_model: >-
        qsmk ~ sex + race + age + I(age^2) + factor(education) + smokeintensity
        + I(smokeintensity^2) + smokeyrs + I(smokeyrs^2) + factor(exercise) + factor(active)
        + wt71 + I(wt71^2)
      outcome_model: >-
        wt82_71 ~ qsmk + qsmk:smokeintensity + sex + race + age + I(age^2) + factor(education)
        + smokeintensity + I(smokeintensity^2) + smokeyrs + I(smokeyrs^2) + factor(exercise)
        + factor(active) + wt71 + I(wt71^2)
  # The same draws, analysed without the curves and without age, the strongest confounder.
  misspecified:
    simulate: *textbook
    estimate:
      treatment_model: >-
        qsmk ~ sex + race + factor(education) + smokeintensity + smokeyrs + factor(exercise)
        + factor(active) + wt71
      outcome_model: >-
        wt82_71 ~ qsmk + sex + race + factor(education) + smokeintensity + smokeyrs
        + factor(exercise) + factor(active) + wt71

estimators:
  crude: {method: crude}
  oracle: {method: oracle}
  ipw: {method: ipw}
  gcomp: {method: gcomp}
  aipw-smooth: {method: aipw, library: smooth, folds: 3}
  tmle-smooth: {method: tmle, library: smooth, folds: 3}
  dc-aipw-smooth: {method: aipw, library: smooth, crossfit: double, folds: 2, repeats: 3}
  dc-tmle-smooth: {method: tmle, library: smooth, crossfit: double, folds: 2, repeats: 3}
  aipw-forest:
    method: aipw
    library: [{random_forest: {trees: 200}}]
    crossfit: kfold
    splits: 3
