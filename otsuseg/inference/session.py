"""Run an ONNX graph. It is data: loading one runs no code from the file."""

import time
import zlib
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from otsuseg.errors import OtsusegError

_VALUES_AT_ONCE = 200_000  # A batch of this size stays in the processor's cache.


class Session:
    """``threads`` of 0 means every core."""

    def __init__(self, graph: bytes, *, threads: int = 1) -> None:
        self.size, self.checksum = len(graph), zlib.crc32(graph)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        onnxruntime.disable_telemetry_events()
        try:
            self.runtime = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise OtsusegError(f"the ONNX model does not load: {error}") from error

    def probabilities(self, inputs: NDArray[Any]) -> NDArray[Any]:
        """(N, classes), from one or more results of ``prepare_image``, stacked."""
        return self.output("probabilities", inputs)

    def output(self, name: str, inputs: NDArray[Any]) -> NDArray[Any]:
        step = max(1, _VALUES_AT_ONCE // inputs[0].size)
        batches = (inputs[i : i + step].astype(np.float32) for i in range(0, len(inputs), step))
        return np.concatenate([self.runtime.run([name], {"image": b})[0] for b in batches])

    def milliseconds_per_image(self) -> float:
        """The network alone on one thread: the quickest of the batches that fit in 0.3 s."""
        shape = self.runtime.get_inputs()[0].shape[1:]
        inputs = np.full((max(1, min(16, 100_000 // int(np.prod(shape)))), *shape), 128, np.uint8)
        times: list[float] = []
        while len(times) < 2 or (sum(times) < 0.3 and len(times) < 30):
            start = time.perf_counter()
            self.probabilities(inputs)
            times.append(time.perf_counter() - start)
        return round(1000 * min(times) / len(inputs), 4)
