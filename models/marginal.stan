// The mixed model with its effects integrated out, so that only the variances are sampled:
//
//   contrasts = design * effects + noise
//
// The contrasts are the records with the fixed effects projected out, which integrates over a flat
// prior. They are scaled so that the noise has one variance. A term's columns are a root of its
// covariance, so its effects are independent, with the term's variance.
functions {
  #include prior_functions.stan
}
data {
  int<lower=1> n_contrasts;
  int<lower=1> n_terms;
  array[n_terms] int<lower=1> term_size;
  vector[n_contrasts] contrasts;
  matrix[n_contrasts, sum(term_size)] design;  // its rows are orthogonal

  // Further contrasts that no effect reaches, such as differences between repeated records.
  int<lower=0> n_pure_noise;
  real<lower=0> pure_noise_squares;

  #include prior_data.stan
}
transformed data {
  int n_effects = sum(term_size);
  array[n_effects] int term_of;

  // The covariance of the contrasts is the product of these columns and the variances. A single term
  // leaves the contrasts independent, so then only the diagonal is kept.
  int independent = n_terms == 1;
  matrix[independent ? n_contrasts : n_contrasts * n_contrasts, n_terms + 1] covariances;
  covariances[:, n_terms + 1] = independent ? ones_vector(n_contrasts) : to_vector(identity_matrix(n_contrasts));
  for (term in 1:n_terms) {
    int last = sum(term_size[1:term]);
    int first = last - term_size[term] + 1;
    covariances[:, term] = independent ? rows_dot_self(design) : to_vector(tcrossprod(design[:, first:last]));
    term_of[first:last] = rep_array(term, term_size[term]);
  }
}
parameters {
  vector[n_terms + 1] log_variance;  // the residual's last
}
model {
  log_variance ~ variance_prior(parent, power, sd_rate, split_nodes, knots, pieces);
  if (independent) {
    contrasts ~ normal(0, sqrt(covariances * exp(log_variance)));
  } else {
    contrasts ~ multi_normal(zeros_vector(n_contrasts),
                             to_matrix(covariances * exp(log_variance), n_contrasts, n_contrasts));
  }
  if (n_pure_noise > 0) {
    real log_residual = log_variance[n_terms + 1];
    target += -0.5 * (n_pure_noise * log_residual + exp(-log_residual) * pure_noise_squares);
  }
}
generated quantities {
  // An exact draw given the variances: draw from the prior, then correct by what that misses of the data.
  vector[n_effects] effects;
  {
    vector[n_terms + 1] variance = exp(log_variance);
    vector[n_effects] proposed = sqrt(variance[term_of]) .* to_vector(normal_rng(zeros_array(n_effects), 1));
    vector[n_contrasts] noise = sqrt(variance[n_terms + 1]) * to_vector(normal_rng(zeros_array(n_contrasts), 1));
    vector[n_contrasts] missed = contrasts - design * proposed - noise;
    vector[n_contrasts] weighted = independent
      ? missed ./ (covariances * variance)
      : mdivide_left_spd(to_matrix(covariances * variance, n_contrasts, n_contrasts), missed);
    effects = proposed + variance[term_of] .* (weighted' * design)';
  }
}
