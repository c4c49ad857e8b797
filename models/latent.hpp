// The two hot spots of latent.stan, in C++. Neither changes the density that Stan samples.
#include <charconv>
#include <locale>
#include <stan/model/model_header.hpp>

namespace latent_model_namespace {

using Four = double __attribute__((vector_size(32), aligned(8), may_alias));

// The sum of squared residuals. Adds design' * residuals to `pull` while each band is still in cache.
// The clones use AVX2 where there is some, so one executable serves every node of a cluster.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && __GNUC__ >= 12
__attribute__((target_clones("arch=x86-64-v3", "default")))
#endif
static double sweep_bands(int n_bands, const int* band_start, const int* tile_column, const double* tiles,
                          const double* response, const double* coefficients, double* pull) {
  const Four* rows = reinterpret_cast<const Four*>(tiles);
  double squares = 0;
  for (int band = 0; band < n_bands; ++band) {
    const int first = band_start[band], end = band_start[band + 1];
    Four fitted[4] = {};
    for (int tile = first; tile < end; ++tile) {
      const Four part = reinterpret_cast<const Four*>(coefficients)[tile_column[tile]];
      for (int row = 0; row < 4; ++row) fitted[row] += rows[4 * tile + row] * part;
    }
    double residual[4];
    for (int row = 0; row < 4; ++row) {
      const Four sums = fitted[row];
      residual[row] = response[4 * band + row] - (sums[0] + sums[1]) - (sums[2] + sums[3]);
      squares += residual[row] * residual[row];
    }
    for (int tile = first; tile < end; ++tile) {
      Four sum = reinterpret_cast<Four*>(pull)[tile_column[tile]];
      for (int row = 0; row < 4; ++row) sum += rows[4 * tile + row] * residual[row];
      reinterpret_cast<Four*>(pull)[tile_column[tile]] = sum;
    }
  }
  return squares;
}

template <typename Effects, typename Scale, typename Fixed, typename Data>
stan::return_type_t<Effects> residual_squares(const Effects& effects, const Scale& scale, const Fixed& fixed,
                                              const std::vector<int>& term_size, const Data& response,
                                              const Data& tiles, const std::vector<int>& tile_column,
                                              const std::vector<int>& band_start, std::ostream*) {
  using stan::math::value_of;
  using Buffer = stan::arena_t<Eigen::VectorXd>;
  const int n_effects = effects.size(), n_fixed = fixed.size(), n_terms = scale.size();
  const int padded = (n_effects + n_fixed + 3) / 4 * 4;

  Buffer values = value_of(effects);
  Buffer coefficients = Eigen::VectorXd::Zero(padded);
  for (int term = 0, start = 0; term < n_terms; start += term_size[term++])
    coefficients.segment(start, term_size[term]) =
        value_of(scale.coeff(term)) * values.segment(start, term_size[term]);
  coefficients.segment(n_effects, n_fixed) = value_of(fixed);

  Buffer pull = Eigen::VectorXd::Zero(padded);
  const double squares = sweep_bands(band_start.size() - 1, band_start.data(), tile_column.data(),
                                     tiles.data(), response.data(), coefficients.data(), pull.data());

  if constexpr (stan::is_constant<Effects>::value) {
    return squares;
  } else {
    return stan::math::make_callback_var(
        squares, [effects = stan::math::to_arena(effects), scale = stan::math::to_arena(scale),
                  fixed = stan::math::to_arena(fixed), size = term_size.data(), values,
                  pull](const auto& result) mutable {
          const double factor = -2 * result.adj();
          for (int term = 0, start = 0; term < scale.size(); start += size[term++]) {
            const auto term_pull = pull.segment(start, size[term]);
            effects.segment(start, size[term]).adj() += factor * scale.coeff(term).val() * term_pull;
            scale.coeffRef(term).adj() += factor * term_pull.dot(values.segment(start, size[term]));
          }
          fixed.adj() += factor * pull.segment(effects.size(), fixed.size());
        });
  }
}

// CmdStan writes every effect of every draw as text, and thinning would lose count of the divergences.
// to_chars gives the same digits as the stream's printf in a fraction of the time.
#ifdef __cpp_lib_to_chars
struct QuickDigits : std::num_put<char> {
  iter_type do_put(iter_type out, std::ios_base& stream, char fill, double value) const override {
    char text[64];
    const auto [end, error] =
        std::to_chars(text, std::end(text), value, std::chars_format::general, stream.precision());
    if (error != std::errc() || stream.width() || stream.flags() & std::ios_base::floatfield)
      return std::num_put<char>::do_put(out, stream, fill, value);
    return std::copy(text, end, out);
  }
};
static const std::locale replaced = std::locale::global(std::locale(std::locale(), new QuickDigits));
#endif

}  // namespace latent_model_namespace
