"""From the outlining network's maps to a label image: the pixels that point to one place make one nucleus."""

import numpy as np

from phenomine_algorithms.arrays import Bools, Floats, Ints
from phenomine_algorithms.kernels import kernel, part

_FRINGE = -2.5  # pixels above this logit get an owner, since an enlarged outline may pass through them
_HOPS = 2  # how often a vote is passed on by the pixel that it lands on
_REACH = 4  # of a vote, in pixels
_LEAST_AREA = 20  # at the network's scale


def nuclei_from_maps(maps: Floats, levels: Floats, shape: tuple[int, ...]) -> Ints:
    """Labels for an image of `shape`, which the network saw as `levels`."""
    logits, owners, tallies = _gather(np.ascontiguousarray(maps), np.ascontiguousarray(levels))
    owners = (np.arange(len(tallies), dtype=np.int32) * _plausible(*tallies.T)).take(owners)
    rows, columns = map(_sources, shape, levels.shape)
    return _largest_pieces(_redraw(logits, owners, rows, columns))


def _plausible(area: Floats, trust: Floats, light: Floats) -> Bools:
    """Doubt removes only what is also small or faint: a large or bright oddity may be the phenotype that is sought."""
    sizeable = area >= _LEAST_AREA
    if not sizeable.any():
        return sizeable
    trust, light = trust / np.maximum(area, 1), light / np.maximum(area, 1)
    usual_area, usual_light = np.median(area[sizeable]), np.median(light[sizeable])
    scrap = (trust < 0.42) & (area < 0.6 * usual_area) & (light < 1.4 * usual_light)
    haze = (trust < 0.7) & (light < 0.3 * usual_light)
    return sizeable & ~scrap & ~haze


def _sources(size: int, working: int) -> Floats:
    """Where the pixels along one side of the image lie in the network's."""
    return np.clip((np.arange(size) + 0.5) * working / size - 0.5, 0, working - 1)


@part
def _at(maps: Floats, plane: int, y: int, x: int) -> float:
    """The planes are the logit, the way down, the way right and the logit of trust."""
    return maps[np.uint64(4 * plane + 2 * (y & 1) + (x & 1)), np.uint64(y >> 1), np.uint64(x >> 1)]


@part
def _hop(maps: Floats, y: int, x: int, height: int, width: int) -> tuple[int, int]:
    to_y, to_x = int(y + _at(maps, 1, y, x) + 0.5), int(x + _at(maps, 2, y, x) + 0.5)
    return min(max(to_y, 0), height - 1), min(max(to_x, 0), width - 1)


@part
def _summit(votes: Floats, y: int, x: int) -> tuple[int, int]:
    while True:
        best_y, best_x = y, x
        for near_y in range(max(y - 2, 0), min(y + 3, votes.shape[0])):
            for near_x in range(max(x - 2, 0), min(x + 3, votes.shape[1])):
                tied = votes[near_y, near_x] == votes[best_y, best_x] and (near_y, near_x) < (best_y, best_x)
                if tied or votes[near_y, near_x] > votes[best_y, best_x]:
                    best_y, best_x = near_y, near_x
        if best_y == y and best_x == x:
            return y, x
        y, x = best_y, best_x


@kernel("Tuple((f4[:, ::1], i4[:, ::1], f8[:, ::1]))(f4[:, :, ::1], f4[:, ::1])")
def _gather(maps: Floats, levels: Floats) -> tuple[Floats, Ints, Floats]:
    """Each pixel's logit; a number that one nucleus's pixels share; and by number, the summed area, trust and light."""
    height, width = levels.shape
    logits, owners = np.empty((height, width), np.float32), np.zeros((height, width), np.int32)
    # Far fewer places are pointed to than there are pixels, so the rest of the work is done for each place.
    places, count = np.zeros((height, width), np.int32), 0
    ends, ballots = np.empty((height * width + 1, 2), np.int32), np.empty((height * width + 1, 3), np.float32)
    for y in range(height):
        for x in range(width):
            logits[y, x] = _at(maps, 0, y, x)
            if logits[y, x] > _FRINGE:
                to_y, to_x = _hop(maps, y, x, height, width)
                if not places[to_y, to_x]:
                    count += 1
                    places[to_y, to_x], ends[count, 0], ends[count, 1], ballots[count] = count, to_y, to_x, 0
                owners[y, x] = place = places[to_y, to_x]
                if logits[y, x] > 0:
                    ballots[place, 0] += 1
                    ballots[place, 1] += min(max(0.5 + _at(maps, 3, y, x) / 5, 0.01), 1)
                    ballots[place, 2] += levels[y, x]
    pointed = np.zeros((height, width), np.float32)
    for place in range(1, count + 1):
        for _ in range(_HOPS):
            if logits[ends[place, 0], ends[place, 1]] > 0:  # the centre of a bent nucleus may lie outside it
                ends[place, 0], ends[place, 1] = _hop(maps, ends[place, 0], ends[place, 1], height, width)
        pointed[ends[place, 0], ends[place, 1]] += ballots[place, 1]
    votes = np.zeros((height, width), np.float32)
    for y, x in ends[1 : count + 1]:
        if pointed[y, x]:
            for near_y in range(max(y - _REACH + 1, 0), min(y + _REACH, height)):
                for near_x in range(max(x - _REACH + 1, 0), min(x + _REACH, width)):
                    votes[near_y, near_x] += pointed[y, x] * (_REACH - abs(near_y - y)) * (_REACH - abs(near_x - x))
            pointed[y, x] = 0
    summits, numbers, tallies, found = places, np.zeros(count + 1, np.int32), np.zeros((count + 1, 3)), 0
    summits[:] = 0
    for place in range(1, count + 1):
        y, x = int(ends[place, 0]), int(ends[place, 1])
        if votes[y, x] > 0 and not summits[y, x]:
            top_y, top_x = _summit(votes, y, x)
            if not summits[top_y, top_x]:
                found += 1
                summits[top_y, top_x] = found
            summits[y, x] = summits[top_y, top_x]
        numbers[place] = summits[y, x]
        for kind in range(3):
            tallies[summits[y, x], kind] += ballots[place, kind]
    for y in range(height):
        for x in range(width):
            owners[y, x] = numbers[owners[y, x]]
    return logits, owners, tallies[: found + 1]


@kernel("i4[:, ::1](f4[:, ::1], i4[:, ::1], f8[::1], f8[::1])")
def _redraw(logits: Floats, owners: Ints, rows: Floats, columns: Floats) -> Ints:
    """At the image's own size. Interpolating the logits, and not the labels, keeps enlarged outlines smooth."""
    labels = np.zeros((len(rows), len(columns)), np.int32)
    for y in range(len(rows)):
        top, bottom, down = int(rows[y]), int(np.ceil(rows[y])), rows[y] - int(rows[y])
        row = logits[top] * np.float32(1 - down) + logits[bottom] * np.float32(down)
        for x in range(len(columns)):
            left, right, across = int(columns[x]), int(np.ceil(columns[x])), columns[x] - int(columns[x])
            if row[left] * (1 - across) + row[right] * across > 0:
                nearest = 0.0
                for source_y in (top, bottom):
                    for source_x in (left, right):
                        share = (1 - abs(source_y - rows[y])) * (1 - abs(source_x - columns[x]))
                        if owners[source_y, source_x] and share > nearest:
                            labels[y, x], nearest = owners[source_y, source_x], share
    return labels


@part
def _flood(unvisited: Ints, width: int, queue: Ints, start: int) -> int:
    """Queue the piece that the pixel `queue[start]` is in, and clear it from `unvisited`. Gives the queue's end."""
    label, head, end = unvisited[queue[start]], start, start + 1
    unvisited[queue[start]] = 0
    while head < end:
        at = queue[head]
        head += 1
        for near in (at - (at % width > 0), at + (at % width < width - 1), at - width, at + width):
            if 0 <= near < len(unvisited) and unvisited[near] == label:
                queue[end], unvisited[near] = near, 0
                end += 1
    return end


@kernel("i4[:, ::1](i4[:, ::1])")
def _largest_pieces(labels: Ints) -> Ints:
    """Only the largest connected piece of each nucleus, numbered from 1 in the order of their first pixels."""
    flat, queue, end = labels.ravel().copy(), np.empty(labels.size, np.int64), 0
    starts, sizes = np.zeros(labels.max() + 1, np.int64), np.zeros(labels.max() + 1, np.int64)  # in the queue
    for first in range(labels.size):
        if flat[first]:
            label, queue[end] = flat[first], first
            size = _flood(flat, labels.shape[1], queue, end) - end
            if size > sizes[label]:
                starts[label], sizes[label] = end, size
            end += size
    number = 0
    for place in range(end):
        label = labels.flat[queue[place]]
        number += place == starts[label]
        if 0 <= place - starts[label] < sizes[label]:
            flat[queue[place]] = number
    return flat.reshape(labels.shape)
