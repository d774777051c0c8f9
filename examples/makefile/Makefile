# Each program is one .cu file, linked with the device functions of layers.cu.
#
#   make run_all ARCH=sm_90

ARCH ?= native
FATLINK ?= fatlink
CUDA_HOME ?= /usr/local/cuda

FLAGS = -O3 --use_fast_math -Xcompiler -fopenmp --max-threads=256
LDFLAGS += -fopenmp -L$(CUDA_HOME)/lib64 -Wl,-rpath,$(CUDA_HOME)/lib64
LDLIBS = -lcublas -lcudart_static -ldl -lrt -pthread

PROGRAMS = softmax_forward matmul_forward

all: $(PROGRAMS)

%.o: %.cu layers.cu layers.h check.h
	$(FATLINK) build --arch="$(ARCH)" $(FLAGS) $< layers.cu -o $@

$(PROGRAMS): %: %.o
	$(CXX) $(LDFLAGS) $< $(LDLIBS) -o $@

run_all: all
	for program in $(PROGRAMS); do ./$$program || exit; done

clean:
	$(RM) $(PROGRAMS) *.o

.PHONY: all run_all clean
