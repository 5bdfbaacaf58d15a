"""An independent solver: scikit-fem's quadratic elements, on meshes graded towards the sides."""

import numpy as np
import scipy.linalg
import scipy.sparse
import skfem
from scipy.sparse.linalg import splu
from skfem.models import laplace, mass

from tests.data_gen.problems.equations import TERMS


def graded(size, parts):
    """Vertices that split each cell of an even grid into `parts`, and the two outer cells more finely."""
    step = 2 / (size - 1)
    outer = -1 + step * np.linspace(0, 1, 3 * parts + 1)[:-1] ** 3
    return np.concatenate([outer, np.linspace(-1 + step, 1 - step, (size - 3) * parts + 1), -outer[::-1]])


def nearest(points, size):
    return np.abs(points - np.linspace(-1, 1, size)[:, None]).argmin(axis=1)


def solve_square(name, boundary, shape, parts):
    """(1, variables, nx, ny), for the first sample, by Newton's method on the coupled system."""
    axes = [graded(size, parts) for size in shape]
    basis = skfem.Basis(skfem.MeshQuad.init_tensor(*axes), skfem.ElementQuad2(), intorder=5)
    u = _boundary_values(boundary, *basis.doflocs)
    free = np.tile(np.abs(basis.doflocs).max(axis=0) < 1 - 1e-12, len(u))
    stiffness = scipy.sparse.block_diag([laplace.assemble(basis)] * len(u), "csr")
    sizes = [np.inf]
    while sizes[-1] > 1e-10:
        assert len(sizes) < 60, "the oracle did not converge"
        if len(sizes) == 1 or sizes[-1] > max(0.3 * sizes[-2], 1e-8):
            matrix = (stiffness + _linearised(name, basis, u))[free][:, free].tocsc()
            jacobian = splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
        load = [skfem.LinearForm(lambda v, w: w.t * v).assemble(basis, t=t) for t in TERMS[name](*_state(basis, u))]
        step = jacobian.solve((stiffness @ u.ravel() + np.concatenate(load))[free])
        u.ravel()[free] -= step
        sizes.append(np.abs(step).max())
    vertices = u[:, basis.nodal_dofs[0][np.lexsort(basis.mesh.p[::-1])]].reshape(len(u), *map(len, axes))
    return vertices[None][:, :, nearest(axes[0], shape[0])[:, None], nearest(axes[1], shape[1])]


def _boundary_values(boundary, x, y):
    total, count = 0, 0
    for side, distance, along in [("left", 1 + x, y), ("right", 1 - x, y), ("bottom", 1 + y, x), ("top", 1 - y, x)]:
        values = boundary.at(side, along)[0] if side in boundary.sides else 1
        total, count = total + (distance < 1e-12) * values, count + (distance < 1e-12)
    u = np.where(count > 0, total / np.maximum(count, 1), 1)
    if boundary.sides == ("left",):
        u[:, count == 2] = 1
    return np.ascontiguousarray(u)


def _state(basis, u):
    fields = [basis.interpolate(values) for values in u]
    return np.array(fields), np.array([field.grad for field in fields]), np.array(basis.global_coordinates())


def _linearised(name, basis, u):
    """The Jacobian of the terms, whose coefficients come from complex-step derivatives."""
    values, gradient, x = _state(basis, u)
    form = skfem.BilinearForm(lambda d, v, w: (w.c[0] * d + w.c[1] * d.grad[0] + w.c[2] * d.grad[1]) * v)
    columns = []
    for variable in range(len(u)):
        slopes = []
        for which in range(3):
            nudged = np.concatenate([values[:, None], gradient], axis=1).astype(complex)
            nudged[variable, which] += 1e-20j
            slopes.append(np.imag(TERMS[name](nudged[:, 0], nudged[:, 1:], x)) / 1e-20)
        columns.append([form.assemble(basis, c=c) for c in np.stack(slopes, axis=1)])
    return scipy.sparse.bmat(list(zip(*columns, strict=True)), "csr")


def solve_cube(name, boundary, shape, parts):
    """The same on the cube, where the matrices are Kronecker products of scikit-fem's for a line."""
    (x, kx, mx), (y, ky, my), (z, kz, mz) = (_line(size, parts) for size in shape)
    (ey, vy), (ez, vz) = (
        scipy.linalg.eigh(ky[1:-1, 1:-1], my[1:-1, 1:-1]),
        scipy.linalg.eigh(kz[1:-1, 1:-1], mz[1:-1, 1:-1]),
    )
    ex, vx = scipy.linalg.eigh(kx[1:-1, 1:-1], mx[1:-1, 1:-1])
    face = boundary.at("left", y[1:-1], z[1:-1])[0, 0] - 1
    modes = vy.T @ my[1:-1, 1:-1] @ face @ mz[1:-1, 1:-1] @ vz
    across = ey[:, None] + ez
    load = (vx.T @ kx[1:-1, 0])[:, None, None] + (vx.T @ mx[1:-1, 0])[:, None, None] * across
    rows = [nearest(points[1:-1], size)[1:-1] for points, size in zip((x, y, z), shape, strict=True)]
    solution = -load * modes / (ex[:, None, None] + across)
    u = np.ones((1, 1, *shape))
    u[0, 0, 1:-1, 1:-1, 1:-1] += np.einsum(
        "ai,bj,ck,ijk->abc", vx[rows[0]], vy[rows[1]], vz[rows[2]], solution, optimize=True
    )
    u[0, 0, 0, 1:-1, 1:-1] += face[np.ix_(*rows[1:])]
    return u


def _line(size, parts):
    basis = skfem.Basis(skfem.MeshLine(graded(size, parts)), skfem.ElementLineP2())
    order = basis.doflocs[0].argsort()
    return basis.doflocs[0][order], *(form.assemble(basis).toarray()[np.ix_(order, order)] for form in (laplace, mass))
