// The mixed model with its effects sampled, as Hem et al. (2021) fitted it:
//
//   response = design * [effects of each term, times their scale; fixed] + noise
//
// Rows are scaled so that the noise has one variance. A term's columns are the Cholesky factor of its
// covariance, so its effects are independent.
functions {
  #include prior_functions.stan

  // The squared length of the noise above. It is nearly all of the work, so latent.hpp computes it.
  real residual_squares(vector effects, vector scale, vector fixed, data array[] int term_size,
                        data vector response, data vector tiles, data array[] int tile_column,
                        data array[] int band_start);
}
data {
  int<lower=1> n_records;
  int<lower=1> n_fixed;
  int<lower=1> n_terms;
  array[n_terms] int<lower=1> term_size;

  // The design is cut into bands of 4 rows, and each band into 4 x 4 tiles. Tiles of zeros are left out.
  int<lower=1> n_bands;
  int<lower=1> n_tiles;
  vector[4 * n_bands] response;  // padded with zeros, like the design
  vector[16 * n_tiles] tiles;
  array[n_tiles] int<lower=0> tile_column;  // these two count tiles, from 0
  array[n_bands + 1] int<lower=0, upper=n_tiles> band_start;

  // In units of its prior standard deviation, the intercept is an offset plus a weighted sum of
  // `fixed`. Zeros make the prior flat.
  real intercept_offset;
  vector[n_fixed] intercept_weights;

  int<lower=0, upper=1> centred;

  #include prior_data.stan
}
parameters {
  vector[n_fixed] fixed;
  vector[n_terms + 1] log_variance;  // the residual's last
  vector[sum(term_size)] effects;  // standard normal, unless centred
}
model {
  vector[n_terms] scale;
  real log_residual = log_variance[n_terms + 1];

  log_variance ~ variance_prior(parent, power, sd_rate, split_nodes, knots, pieces);
  target += -0.5 * square(intercept_offset + dot_product(intercept_weights, fixed));

  if (centred) {
    int start = 1;
    for (term in 1:n_terms) {
      segment(effects, start, term_size[term]) ~ normal(0, exp(0.5 * log_variance[term]));
      start += term_size[term];
    }
    scale = ones_vector(n_terms);
  } else {
    target += -0.5 * dot_self(effects);
    scale = exp(0.5 * log_variance[1:n_terms]);
  }

  // Independent normal noise.
  target += -0.5 * (n_records * log_residual
                    + exp(-log_residual) * residual_squares(effects, scale, fixed, term_size, response,
                                                            tiles, tile_column, band_start));
}
