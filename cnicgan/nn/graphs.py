"""Work that is captured once, and then done again on the same tensors without Python."""

import gc
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only


class CudaGraph:
    def __init__(self, work: Callable[[], Tensor], pool: Any) -> None:
        self.graph = torch.cuda.CUDAGraph()
        stream, was_collecting = torch.cuda.current_stream(), gc.isenabled()
        gc.disable()  # A collection could free a graph, which ruins a capture (pytorch/pytorch#161037).
        try:
            with torch.cuda.graph(self.graph, pool, capture_error_mode="thread_local"):
                self.result = work()
        except Exception as error:
            # When `work` has failed, ending the capture fails too, and says less.
            first = error.__context__ or error
            raise first from None
        finally:
            torch.cuda.set_stream(stream)  # If ending the capture fails, torch does not restore it.
            if was_collecting:
                gc.enable()

    def play(self) -> Tensor:
        self.graph.replay()
        return self.result

    def free(self) -> None:
        del self.result
        self.graph.reset()


class RecordedGraph(TorchDispatchMode):
    """What a CUDA graph does, on a CPU, where it is no faster. It is there to test steps with."""

    def __init__(self, work: Callable[[], Tensor]) -> None:
        super().__init__()
        self.operations: list[tuple[Any, ...]] = []
        with self:
            self.result = work()

    def __torch_dispatch__(
        self, operation: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if torch.Tag.data_dependent_output in operation.tags:
            raise RuntimeError("a tensor's value is read in Python")
        outputs = operation(*args, **(kwargs or {}))
        if not (operation.is_view or torch.Tag.inplace_view in operation.tags):
            step = operation, args, kwargs or {}, outputs
            self.operations.append(tree_map_only(Tensor, Tensor.detach, step))
        return outputs

    @torch.no_grad()
    def play(self) -> Tensor:
        for operation, args, kwargs, outputs in self.operations:
            anew = operation(*args, **kwargs)
            for held, new in zip(tree_leaves(outputs), tree_leaves(anew), strict=True):
                if isinstance(held, Tensor) and held.data_ptr() != new.data_ptr():
                    held.copy_(new)
        return self.result

    def free(self) -> None:
        self.operations.clear()
