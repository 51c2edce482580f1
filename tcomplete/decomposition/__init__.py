"""Compression by CP, Tucker, t-SVD, tensor train and tensor ring decompositions."""

from tcomplete.decomposition.api import decompose, expand
from tcomplete.decomposition.factors import Factors
from tcomplete.decomposition.formats import FORMATS

__all__ = ["FORMATS", "Factors", "decompose", "expand"]
