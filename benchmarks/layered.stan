// One trait in several environments, one plot to a cell: unstructured additive and residual covariances, and
// perhaps a field in each. Written from docs/mathematics.md, with every matrix formed, to check the sampler.
functions {
  vector departures(vector scores) {
    return scores * exp((sqrt(dot_self(scores) + 0.25) - sqrt(size(scores) + 0.25)) / 2);
  }
  // Each `contrasts` is an orthonormal basis of the vectors that sum to zero.
  vector unequal(vector scores, matrix contrasts) {
    return rows(contrasts) * softmax(0.6 * contrasts * departures(scores));
  }
  matrix covariance(vector variances, real common, vector scores, matrix contrasts) {
    int n = size(variances);
    real overall = logit(1 - 0.4 * (1 - 1.0 / n)) + 1.2 * common;
    vector[rows(contrasts)] cells = (overall + log(n - 1)) / n + 0.5 * sqrt(2.0 / n) * contrasts * departures(scores);
    matrix[n, n] logarithm = rep_matrix(0, n, n);
    int pair = 0;
    for (i in 2:n) {
      for (j in 1:(i - 1)) {
        pair += 1;
        logarithm[i, j] = cells[pair];
        logarithm[j, i] = cells[pair];
      }
    }
    matrix[n, n] unscaled = matrix_exp(logarithm);
    return quad_form_diag(unscaled, sqrt(variances ./ diagonal(unscaled)));
  }
}
data {
  int n_records;
  int n_environments;
  int<lower=0, upper=1> has_field;
  vector[n_records] response;
  array[n_records] int environment;
  matrix[n_records, n_environments] fixed;
  matrix[n_records, n_records] related;
  matrix[n_records, n_records] same_individual;
  array[n_records, 2] int position;
  matrix[n_environments, n_environments - 1] environment_contrasts;
  matrix[choose(n_environments, 2), choose(n_environments, 2) - 1] pair_contrasts;
  vector[2] heritability_beta;
  vector[2] field_beta;
}
parameters {
  real log_total;
  real<lower=0, upper=1> heritability;
  real<lower=0, upper=1> field_share;
  array[3] vector[n_environments - 1] spread;
  vector[2] common;
  array[2] vector[choose(n_environments, 2) - 1] pairs;
  matrix[n_environments, 2] neighbours;
}
transformed parameters {
  real rest = exp(log_total) * (1 - heritability);
  matrix[n_environments, n_environments] additive = covariance(
    exp(log_total) * heritability * unequal(spread[1], environment_contrasts), common[1], pairs[1], pair_contrasts);
  matrix[n_environments, n_environments] residual = covariance(
    rest * (1 - has_field * field_share) * unequal(spread[2], environment_contrasts), common[2], pairs[2], pair_contrasts);
  vector[n_environments] field = rest * has_field * field_share * unequal(spread[3], environment_contrasts);
  matrix[n_environments, 2] rho = 0.999 * tanh(neighbours);
}
model {
  heritability ~ beta(heritability_beta[1], heritability_beta[2]);
  field_share ~ beta(field_beta[1], field_beta[2]);
  for (term in 1:3) spread[term] ~ std_normal();
  for (term in 1:2) pairs[term] ~ std_normal();
  common ~ std_normal();
  to_vector(neighbours) ~ normal(0.7, 0.8);

  matrix[n_records, n_records] records = additive[environment, environment] .* related
    + residual[environment, environment] .* same_individual;
  if (has_field) {
    for (i in 1:n_records) {
      for (j in 1:n_records) {
        int k = environment[i];
        if (k == environment[j]) {
          records[i, j] += field[k] * rho[k, 1] ^ abs(position[i, 1] - position[j, 1])
            * rho[k, 2] ^ abs(position[i, 2] - position[j, 2]);
        }
      }
    }
  }
  matrix[n_records, n_records] root = cholesky_decompose(0.5 * (records + records'));
  matrix[n_records, n_environments] design = mdivide_left_tri_low(root, fixed);
  vector[n_records] whitened = mdivide_left_tri_low(root, response);
  matrix[n_environments, n_environments] information = cholesky_decompose(crossprod(design));
  target += -sum(log(diagonal(root))) - sum(log(diagonal(information)))
    - (dot_self(whitened) - dot_self(mdivide_left_tri_low(information, design' * whitened))) / 2;
}
