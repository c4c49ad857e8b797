# Rscript rrblup.R FOLDER: fit y = Xb + Zu + e by REML, where u has a covariance proportional to K.
setwd(commandArgs(trailingOnly = TRUE)[1])
input <- function(name) unname(as.matrix(read.table(name)))

fit <- rrBLUP::mixed.solve(input("y"), Z = input("Z"), K = input("K"), X = input("X"), SE = TRUE)

write.table(cbind(fit$u, fit$u.SE), "values", row.names = FALSE, col.names = FALSE)
cat(format(c(fit$Vu, fit$Ve), digits = 15), "\n", file = "variances")
