"""Growth and prediction on Dask DataFrames, whose rows stay on the workers."""

from purecart.errors import require_extra

require_extra("dask.dataframe", "dask")
require_extra("distributed", "dask")

from purecart.dask.growth import grow  # noqa: E402
from purecart.dask.prediction import predict, predict_proba  # noqa: E402

__all__ = ["grow", "predict", "predict_proba"]
