"""Evidence about a lead that does not share its noise: its other beats, and the other leads.

Signals are (windows, leads, time) at 360 Hz, with an RMS of about 1. Nothing here is learned.
"""

import functools

import torch
import torch.nn.functional as F
from torch import Tensor

RATE = 360
MAINS = (50, 60, 100, 120, 150)  # Hz, with harmonics
BEFORE, AFTER = 144, 216  # samples that a beat spans about its QRS
STRIDE = 4  # of the coarse search for beats
REFRACTORY = 20  # strides
QRS, SEARCH = 24, 6  # samples to either side: the stretch that aligns beats, and their shifts
ALIKE = 0.03  # the squared relative distance at which a beat counts a quarter


def _slope(x: Tensor) -> Tensor:
    return F.pad(x[..., 2:] - x[..., :-2], (1, 1)) / 2


def _take(x: Tensor, steps: Tensor) -> Tensor:
    """(windows, ..., time) at each window's own `steps`, whose shape replaces time."""
    index = steps.view(len(x), *[1] * (x.ndim - 2), -1).expand(*x.shape[:-1], -1)
    return x.gather(-1, index).view(*x.shape[:-1], *steps.shape[1:])


def _around(x: Tensor, beats: Tensor, *offsets: int) -> Tensor:
    steps = beats[..., None] + torch.arange(*offsets, device=x.device)
    return _take(x, steps.clamp(0, x.shape[-1] - 1))


@functools.lru_cache(maxsize=16)
@torch.inference_mode(False)  # or training could not use what a pipeline has cached
def _mains_bands(time: int, device: torch.device, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    """Each frequency's notch, and the weights of the mean power in the notches and around them."""
    hertz = torch.fft.rfftfreq(time, 1 / RATE, device=device, dtype=dtype)
    apart = (hertz - hertz.new_tensor(MAINS)[:, None]).abs()
    notch, around = (2 - apart / 0.6).clamp(0, 1), ((apart > 1.5) & (apart < 4.5)).to(dtype)
    bands = torch.cat([notch, around])
    return notch, bands.T / (bands.sum(1) + 1e-6)


def without_hum(x: Tensor) -> Tensor:
    """`x` with a notch at each mains frequency that stands out from its surroundings."""
    spectrum, (notch, means) = torch.fft.rfft(x), _mains_bands(x.shape[-1], x.device, x.dtype)
    power = (spectrum.real.square() + spectrum.imag.square()) @ means
    inside, outside = power.chunk(2, dim=-1)
    depth = (1 - 3 * outside / (inside + 1e-12)).clamp(min=0)
    return torch.fft.irfft(spectrum * (1 - depth @ notch), x.shape[-1])


def _find_beats(estimate: Tensor) -> tuple[Tensor, Tensor]:
    """(windows, beats) in order of time, and which are real. The others lie past the end."""
    energy = _slope(F.avg_pool1d(estimate, 2)).square().sum(1, keepdim=True)
    energy = F.avg_pool1d(F.avg_pool1d(energy, 14, 2, 6), 5, 1, 2)
    peaks = energy * (energy >= F.max_pool1d(energy, 2 * REFRACTORY + 1, 1, REFRACTORY))
    heights, places = peaks[:, 0].topk(min(peaks.shape[2], peaks.shape[2] // REFRACTORY + 3))
    real = heights > 0.08 * heights[:, 2:3]  # the third highest, since two may be artefacts
    count, time = max(1, int(real.sum(1).max())), estimate.shape[2]
    beats = torch.where(real, places * STRIDE + STRIDE // 2, 10 * (time + RATE))[:, :count]
    return beats.sort(1).values, real[:, :count]


def _align(estimate: Tensor, beats: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
    """Each beat where it best fits their mean: whole samples, and the fraction that is left."""
    slopes = _around(_slope(estimate), beats, -QRS - SEARCH, QRS + SEARCH)
    mean = (slopes[..., SEARCH:-SEARCH] * real[:, None, :, None]).sum(2)
    fit = (slopes.unfold(3, 2 * QRS, 1) * mean[:, :, None, None]).sum((1, 4))
    best = fit[..., 1:-1].argmax(2) + 1
    early, peak, late = fit.unfold(2, 3, 1).take_along_dim(best[..., None, None] - 1, 2).unbind(3)
    fraction = (late - early) / (2 * (2 * peak - early - late)).clamp(min=1e-9)
    return beats + best - SEARCH, fraction.clamp(-0.5, 0.5)


def _likeness(estimate: Tensor, beats: Tensor) -> Tensor:
    """(windows, leads, beats, beats) up to 1, judged half by the lead and half by all leads."""
    shapes = _around(estimate, beats, -BEFORE // 2, AFTER // 2, 2)
    shapes = shapes - shapes.mean(3, keepdim=True)
    products = shapes @ shapes.mT
    power = products.diagonal(dim1=2, dim2=3)
    total = power[..., None] + power[..., None, :] + 1e-9
    shared = products.sum(1, keepdim=True) / total.sum(1, keepdim=True)
    return (ALIKE / (ALIKE + (1 - products / total - shared).clamp(min=0))).square()


class OtherBeats:
    """Sums, for each sample, the same moment of the window's other beats, as far as they are alike.

    An ectopic beat draws on its own kind, and a pause on nothing.
    """

    @torch.no_grad()
    def __init__(self, estimate: Tensor) -> None:
        (windows, _, time), device = estimate.shape, estimate.device
        beats, real = _find_beats(estimate)
        beats, fraction = _align(estimate, beats, real)
        others = real[:, None] & ~torch.eye(real.shape[1], dtype=torch.bool, device=device)
        self.weights = (_likeness(estimate, beats) * others[:, None])[:, :, None]
        self.fraction = fraction[:, None, None]
        steps = beats[..., None] + torch.arange(-BEFORE, AFTER, device=device)
        self.steps = torch.where((steps >= 0) & (steps < time), steps, time)
        borders = beats[:, :-1] + beats.diff() * AFTER // (BEFORE + AFTER)
        now = torch.arange(time, device=device).repeat(windows, 1)
        owner = torch.searchsorted(borders, now)
        phase = now - beats.gather(1, owner) + BEFORE
        self.places = owner * (BEFORE + AFTER) + phase.clamp(0, BEFORE + AFTER - 1)
        self.within = ((phase >= 0) & (phase < BEFORE + AFTER))[:, None, None]

    def sum(self, x: Tensor, exact: bool = False) -> Tensor:
        """Of (windows, leads, channels, time). `exact` also shifts by fractions of a sample."""
        beats = _take(F.pad(x, (0, 1)), self.steps)
        if exact:
            sums = self.weights @ beats.addcmul(_slope(beats), self.fraction)
            sums = sums.addcmul(_slope(sums), -self.fraction)
        else:
            sums = self.weights @ beats
        return _take(sums.flatten(3), self.places) * self.within


@torch.no_grad()
def from_other_leads(estimate: Tensor, removed: Tensor) -> Tensor:
    """The step from each lead's estimate to its regression on the others, less if they fit ill.

    Leads whose `removed` noise is correlated, such as I and aVL, would only confirm each other's
    errors, so they are held apart.
    """
    _, leads, time = estimate.shape
    noise = F.normalize(removed[..., 4:] - removed[..., :-4], dim=2)
    own = torch.eye(leads, device=estimate.device)
    ridge = 0.002 + 4 * ((noise @ noise.mT).abs() - 0.2).relu().square() + 1e6 * own
    gram = estimate @ estimate.mT / time
    weights = torch.linalg.solve_ex(gram[:, None] + ridge.diag_embed(), gram[..., None])[0]
    step = weights[..., 0] @ estimate - estimate
    return step * (0.02 / (0.02 + step.square().mean(2, keepdim=True)))
