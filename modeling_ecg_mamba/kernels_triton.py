"""The scan in Triton. `ops_reference` defines it, and `ops_triton` launches it.

A program takes one record, a block of channels and a segment of time. It goes through the segment
in tiles of (STEPS, CHANNELS, STATES), with a parallel scan in each. Tensors are contiguous.

Several segments take three launches: a SUMMARY of each from a zero state, `carry`, and the scan.
"""

# mypy: allow-untyped-defs
try:
    import triton
    import triton.language as tl
except ImportError as error:  # in a try, or the Hub would demand it of every user
    raise ImportError("The GPU kernels need Triton.") from error


@triton.jit
def _then(decay, added, next_decay, next_added):
    return decay * next_decay, added * next_decay + next_added


@triton.jit
def _load(pointer, mask):
    return tl.load(pointer, mask, other=0.0).to(tl.float32)


@triton.jit
def _step_sizes(pointer, mask):
    """Softplus, and 0 outside the mask, which leaves the state as it is."""
    x = _load(pointer, mask)
    small = tl.exp(-tl.abs(x))
    series = small * (1 - small * (0.5 - small / 3))  # where 1 + small would round
    return tl.where(mask, tl.maximum(x, 0) + tl.where(small < 0.01, series, tl.log(1 + small)), 0)


@triton.jit
def _row(tile, which):
    return tl.sum(tl.where(which[:, None, None], tile, 0), 0)


@triton.jit
def _place(channels, states, CHANNELS: tl.constexpr, STATES: tl.constexpr):
    """This program's segment or record, its channels and states, and their offsets and mask."""
    blocks, program = tl.cdiv(channels, CHANNELS), tl.program_id(0).to(tl.int64)
    d, n = program % blocks * CHANNELS + tl.arange(0, CHANNELS), tl.arange(0, STATES)
    mask = (d[:, None] < channels) & (n[None, :] < states)
    return program // blocks, d, n, d[:, None] * states + n[None, :], mask


@triton.jit
def _tile(record, t, time, columns, width):
    """Offsets into (batch, time, width), and their mask."""
    offsets = (record * time + t[:, None]) * width + columns[None, :]
    return offsets, (t[:, None] < time) & (columns[None, :] < width)


@triton.jit
def _states(h, decay, added):
    decays, own = tl.associative_scan((decay, added), 0, _then)
    return decays * h[None] + own


@triton.jit
def scan_forward(
    U, Delta, A, B, C, D, Z, Borders, Elapsed, Out, Saved,
    time, channels, states, segments, segment_tiles,
    STEPS: tl.constexpr, CHANNELS: tl.constexpr, STATES: tl.constexpr,
    SUMMARY: tl.constexpr, SAVE: tl.constexpr,
):  # fmt: skip
    """`Borders` holds each segment's first state and gets its last. `Saved` gets each tile's."""
    segment, d, n, dn, real = _place(channels, states, CHANNELS, STATES)
    record, first, tiles = (
        segment // segments,
        segment % segments * segment_tiles,
        tl.cdiv(time, STEPS),
    )
    rates, skip = _load(A + dn, real), _load(D + d, d < channels)
    border, steps = Borders + segment * channels * states + dn, tl.arange(0, STEPS)
    h, elapsed = _load(border, real), tl.zeros([CHANNELS], tl.float32)
    for tile in range(first, tl.minimum(first + segment_tiles, tiles)):
        td, td_real = _tile(record, tile * STEPS + steps, time, d, channels)
        tn, tn_real = _tile(record, tile * STEPS + steps, time, n, states)
        u, dt, b = _load(U + td, td_real), _step_sizes(Delta + td, td_real), _load(B + tn, tn_real)
        every = _states(
            h, tl.exp(dt[:, :, None] * rates[None]), (dt * u)[:, :, None] * b[:, None, :]
        )
        if SUMMARY:
            elapsed += tl.sum(dt, 0)
        else:
            if SAVE:
                tl.store(Saved + (record * tiles + tile) * channels * states + dn, h, real)
            y = tl.sum(every * _load(C + tn, tn_real)[:, None, :], 2) + skip[None, :] * u
            z = _load(Z + td, td_real)
            tl.store(Out + td, y * z * tl.sigmoid(z), td_real)
        h = _row(every, steps == STEPS - 1)
    tl.debug_barrier()  # other threads may hold copies of this state, and must have read it
    tl.store(border, h, real)
    if SUMMARY:
        tl.store(Elapsed + segment * channels + d, elapsed, d < channels)


@triton.jit
def carry(
    A, Start, Summaries, Elapsed, Borders, channels, states, segments,
    CHANNELS: tl.constexpr, STATES: tl.constexpr, REVERSE: tl.constexpr,
):  # fmt: skip
    """Fill `Borders` with the state, or its gradient, that enters each segment."""
    record, d, _, dn, real = _place(channels, states, CHANNELS, STATES)
    rates, h = _load(A + dn, real), _load(Start + record * channels * states + dn, real)
    for i in range(segments):
        segment = record * segments + (segments - 1 - i if REVERSE else i)
        tl.store(Borders + segment * channels * states + dn, h, real)
        elapsed = _load(Elapsed + segment * channels + d, d < channels)
        own = _load(Summaries + segment * channels * states + dn, real)
        h = tl.exp(elapsed[:, None] * rates) * h + own


@triton.jit
def scan_backward(
    U, Delta, A, B, C, D, Z, Borders, Elapsed, DOut, Saved, DU, DDelta, DA, DB, DC, DD, DZ,
    time, channels, states, segments, segment_tiles,
    STEPS: tl.constexpr, CHANNELS: tl.constexpr, STATES: tl.constexpr, SUMMARY: tl.constexpr,
):  # fmt: skip
    """`Borders` holds the gradient of each segment's last state, and gets that of its first."""
    segment, d, n, dn, real = _place(channels, states, CHANNELS, STATES)
    record, first, tiles = (
        segment // segments,
        segment % segments * segment_tiles,
        tl.cdiv(time, STEPS),
    )
    rates, skip = _load(A + dn, real), _load(D + d, d < channels)
    border, steps = Borders + segment * channels * states + dn, tl.arange(0, STEPS)
    d_h, elapsed = _load(border, real), tl.zeros([CHANNELS], tl.float32)
    d_rates, d_skip = tl.zeros([CHANNELS, STATES], tl.float32), tl.zeros([CHANNELS], tl.float32)
    stop = tl.minimum(first + segment_tiles, tiles)
    for i in range(stop - first):
        tile = stop - 1 - i
        t = tile * STEPS + steps
        td, td_real = _tile(record, t, time, d, channels)
        tn, tn_real = _tile(record, t, time, n, states)
        dt, z, d_out = (
            _step_sizes(Delta + td, td_real),
            _load(Z + td, td_real),
            _load(DOut + td, td_real),
        )
        gate, decay = tl.sigmoid(z), tl.exp(dt[:, :, None] * rates[None])
        d_y, c = d_out * z * gate, _load(C + tn, tn_real)
        # A state's gradient comes through the next step's decay. `d_h` already holds the last one.
        has_next = td_real & ((steps < STEPS - 1) & (t + 1 < time))[:, None]
        onward = tl.exp(_step_sizes(Delta + td + channels, has_next)[:, :, None] * rates[None])
        direct = d_y[:, :, None] * c[:, None, :]
        onward, d_every = tl.associative_scan((onward, direct), 0, _then, reverse=True)
        d_every += onward * d_h[None]
        d_h = _row(d_every * decay, steps == 0)
        if SUMMARY:
            elapsed += tl.sum(dt, 0)
        else:
            u, b = _load(U + td, td_real), _load(B + tn, tn_real)
            added = (dt * u)[:, :, None] * b[:, None, :]
            h = _load(Saved + (record * tiles + tile) * channels * states + dn, real)
            every = _states(h, decay, added)
            d_exponent, d_input = d_every * (every - added), tl.sum(d_every * b[:, None, :], 2)
            d_dt = tl.sum(d_exponent * rates[None], 2) + d_input * u
            y = tl.sum(every * c[:, None, :], 2) + skip[None, :] * u
            d_rates += tl.sum(d_exponent * dt[:, :, None], 0)
            d_skip += tl.sum(d_y * u, 0)
            tl.store(DU + td, d_input * dt + d_y * skip[None, :], td_real)
            tl.store(DDelta + td, d_dt * tl.sigmoid(_load(Delta + td, td_real)), td_real)
            tl.store(DZ + td, d_out * y * gate * (1 + z * (1 - gate)), td_real)
            tl.atomic_add(DB + tn, tl.sum(d_every * (dt * u)[:, :, None], 1), tn_real, "relaxed")
            tl.atomic_add(DC + tn, tl.sum(every * d_y[:, :, None], 1), tn_real, "relaxed")
    tl.debug_barrier()
    tl.store(border, d_h, real)
    if SUMMARY:
        tl.store(Elapsed + segment * channels + d, elapsed, d < channels)
    else:
        tl.store(DA + segment * channels * states + dn, d_rates, real)
        tl.store(DD + segment * channels + d, d_skip, d < channels)
