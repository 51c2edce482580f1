from tcomplete.methods._field import FieldModel
from tcomplete.solver import RESTORE


class SmoothField(FieldModel, name="smooth-field", task=RESTORE):
    """A spline through the known samples, whose channels move together.

    Minimise tr(Xᵀ (L² + tension·L) X P) over the missing samples, where L is the Laplacian of the pixel grid and P
    is the inverse covariance of the channels' detail, learned from the fill in four rounds.
    """

    advice = "The quickest good fill, and the model for large holes and for clouds in a series of dates."
