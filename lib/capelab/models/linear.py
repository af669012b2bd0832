"""Linear layers that multiply with oneDNN, in fp32, on processors where that is faster.

PyTorch's default library, MKL, leaves AVX-512 unused on AMD processors. oneDNN, which PyTorch also carries, uses it.
On Intel processors MKL is the faster of the two.
"""

from typing import Any

import torch


class OneDnnLinear(torch.nn.Linear):
    def forward(self, input: torch.Tensor) -> torch.Tensor:
        in_fp32 = input.dtype == self.weight.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
        if not (input.is_cpu and in_fp32 and input.numel()):
            return super().forward(input)
        rows = input.reshape(-1, self.in_features).to_mkldnn()
        product = torch.nn.functional.linear(rows, self.weight, self.bias).to_dense()
        return product.view(*input.shape[:-1], self.out_features)


def use_onednn(model: Any) -> None:
    """Switch the model's linear layers in place. Their weights, and the names that they are saved under, stay."""
    processor: Any = getattr(torch.cpu, "get_capabilities", dict)()  # older versions of PyTorch do not say
    if torch.backends.mkldnn.is_available() and processor.get("avx512_f") and "AMD" in processor.get("cpu_name", ""):
        for module in model.modules():
            if type(module) is torch.nn.Linear:
                module.__class__ = OneDnnLinear
