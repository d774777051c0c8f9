// The arithmetic of one element.
#pragma once

struct Silu {
  template <class T>
  static __device__ T value(T x) {
    return x / (1 + exp(-x));
  }

  template <class T>
  static __device__ T slope(T x) {
    const T sigmoid = 1 / (1 + exp(-x));
    return sigmoid * (1 + x * (1 - sigmoid));
  }
};

struct Gelu {
  template <class T>
  static __device__ T value(T x) {
    return x * normcdf(x);
  }

  template <class T>
  static __device__ T slope(T x) {
    const T peak_density = 0.3989422804014327;
    return normcdf(x) + x * peak_density * exp(-x * x / 2);
  }
};

template <class Activation, class T>
__device__ void forward(T gate, T up, T& y) {
  y = Activation::value(gate) * up;
}

template <class Activation, class T>
__device__ void backward(T dy, T gate, T up, T& dgate, T& dup) {
  dgate = dy * up * Activation::slope(gate);
  dup = dy * Activation::value(gate);
}
