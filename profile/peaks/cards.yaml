# Dense peaks in TFLOP/s, for one device as the driver shows it. Makers often quote twice as much, with sparsity.
# A row fits a card whose name has all the words of `card` and none of `unless`. `source` is where the figures
# were read: a repository, its commit and a file, which in turn names the maker's data sheet.
cards:
  - card: V100 SXM2
    fp64: 7.8
    fp32: 15.7
    fp16: 125
    source: &lightning github.com/Lightning-AI/pytorch-lightning, 0099032b, src/lightning/fabric/utilities/throughput.py
  - {card: V100 PCIE, fp64: 7, fp32: 14, fp16: 112, source: *lightning}
  - {card: V100S PCIE, fp64: 8.2, fp32: 16.4, fp16: 130, source: *lightning}
  - {card: T4, fp32: 8.1, fp16: 65, source: *lightning}
  - {card: A10, fp32: 31.2, tf32: 62.5, fp16: 125, bf16: 125, source: *lightning}
  - {card: L4, fp32: 30.3, tf32: 60, fp16: 121, bf16: 121, source: *lightning}
  - {card: L40, fp32: 90.5, tf32: 90.5, fp16: 181, bf16: 181, source: *lightning}

  - card: A100
    fp32: 19.5
    tf32: 156
    fp16: 312
    bf16: 312
    source: &book github.com/stas00/ml-engineering, 00744732, compute/accelerator/README.md
  - {card: L40S, fp32: 91.6, tf32: 183, fp16: 362, bf16: 362, fp8: 733, source: *book}
  - {card: H100, unless: PCIe NVL, fp32: 67, tf32: 494.5, fp16: 989, bf16: 989, fp8: 1979, source: *book}
  - {card: H100 PCIe, fp32: 51, tf32: 378, fp16: 756, bf16: 756, fp8: 1513, source: *book}
  - {card: H200, unless: NVL, fp32: 67, tf32: 494.5, fp16: 989, bf16: 989, fp8: 1979, source: *book}
  - {card: B200, tf32: 1125, fp16: 2250, bf16: 2250, fp8: 4500, source: *book}
  - {card: GB200, tf32: 1250, fp16: 2500, bf16: 2500, fp8: 5000, source: *book}
  - {card: MI300X, fp32: 163.4, tf32: 653.7, fp16: 1300, bf16: 1300, fp8: 2600, source: *book}

  - card: H100 NVL
    bf16: 835
    source: &torchtitan github.com/pytorch/torchtitan, 030cd95d, torchtitan/tools/utils.py
  - {card: H20, bf16: 148, fp16: 148, source: *torchtitan}
  - {card: RTX A6000, bf16: 154.85, source: *torchtitan}
  - {card: GB300, bf16: 2500, source: *torchtitan}
  - {card: MI325X, bf16: 1300, source: *torchtitan}
  - {card: MI350X, bf16: 2300, source: *torchtitan}
  - {card: MI355X, bf16: 2500, source: *torchtitan}
