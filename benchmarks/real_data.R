# One peer's fit, for real_data.py: Rscript real_data.R FOLDER PEER ITERATIONS
# The last line printed is the CPU seconds of the set-up and of the fit, which leave out reading the files.
arguments <- commandArgs(trailingOnly = TRUE)
setwd(arguments[1])
iterations <- as.integer(arguments[3])

response <- scan("response.txt", quiet = TRUE)
read_matrix <- function(file) matrix(readBin(file, "double", file.size(file) / 8), length(response), byrow = TRUE)
read_all <- function(kind) lapply(Sys.glob(paste0(kind, "-*.bin")), read_matrix)
fixed <- read_matrix("fixed.bin")
kernels <- read_all("kernel")
incidences <- read_all("incidence")
cpu <- function(job) sum(system.time(job)[c("user.self", "sys.self")])

if (arguments[2] == "rrBLUP") {
  invisible(loadNamespace("rrBLUP"))
  cat(0, cpu(rrBLUP::mixed.solve(response, K = kernels[[1]], X = fixed)), "\n")
} else {
  invisible(loadNamespace("BGLR"))
  # BGLR would do these itself. Timed apart, they do not inflate the cost per iteration of a short chain.
  set_up <- cpu(decompositions <- lapply(kernels, eigen, symmetric = TRUE))
  terms <- c(
    if (ncol(fixed) > 1) list(list(X = fixed[, -1, drop = FALSE], model = "FIXED")),
    lapply(decompositions, function(one) list(V = one$vectors, d = one$values, model = "RKHS")),
    lapply(incidences, function(incidence) list(X = incidence, model = "BRR"))
  )
  chain <- function(length) cpu(BGLR::BGLR(response, ETA = terms, nIter = length, burnIn = 0, verbose = FALSE))
  start <- chain(5)
  cat(set_up + start, chain(5 + iterations) - start, "\n")
}
