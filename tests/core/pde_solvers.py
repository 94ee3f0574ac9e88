"""PDE solvers of many designs. Each is correct unless given a `fault`, or a factor other than 1."""

import math

import numpy as np

LINE, PLATE = {"x": (0, 1)}, {"x": (0, 2), "y": (-1, 0)}


def nodes(case, n, name="x"):
    low, high = case.domain[name]
    return np.linspace(low, high, n + 1), (high - low) / n


def second_difference(n, h):
    """With empty rows for the two ends."""
    matrix = (np.eye(n + 1, k=1) + np.eye(n + 1, k=-1) - 2 * np.eye(n + 1)) / h**2
    matrix[[0, -1]] = 0
    return matrix


def runge_kutta(rate, u, t_end, steps, order=4):
    dt = t_end / steps
    for k in range(steps):
        t, a = k * dt, rate(u, k * dt)
        b = rate(u + dt / 2 * a, t + dt / 2)
        if order == 2:
            u = u + dt * b
            continue
        c = rate(u + dt / 2 * b, t + dt / 2)
        u = u + dt / 6 * (a + 2 * b + 2 * c + rate(u + dt * c, t + dt))
    return u


def euler_heat(case, n, n_steps=None, alpha=0.1, gain=1.0, decay=0.0, fault=None, dtype=float):
    """Forward Euler and three-point differences, with Dirichlet ends."""
    x, h = nodes(case, n)
    number = 0.6 if fault == "unstable" else 0.4
    steps = n_steps or math.ceil(case.t_end * abs(alpha) / (number * h**2))
    dt, u = case.t_end / steps, case.exact(x, 0).astype(dtype)
    h = h * n / (n + 1) if fault == "spacing" else h
    steps = {"extra step": steps + 1, "truncated count": int(case.t_end / dt * (1 - 1e-12 * (n % 8 > 0)))}.get(
        fault, steps
    )
    for k in range(steps):
        source = case.source(x[1:-1], (k + (fault == "late source")) * dt)
        u[1:-1] += dt * (alpha * np.diff(u, 2) / h**2 - decay * u[1:-1] + gain * source)
        u[[0, -1]] = case.exact(x[[0, -1]], (k + 1) * dt)
    return (x,), u


def theta_heat(case, n, n_steps=None, theta=0.5, alpha=0.1, fault=None):
    """Crank-Nicolson, or backward Euler with theta = 1."""
    x, h = nodes(case, n)
    steps = n_steps or n
    dt, u = case.t_end / steps, case.exact(x, 0)
    matrix = alpha * dt * second_difference(n, h)
    inverse = np.linalg.inv(np.eye(n + 1) - theta * matrix)
    for k in range(steps):
        source = (1 - theta) * case.source(x, k * dt) + theta * case.source(x, (k + 1) * dt)
        right = u + (1 - theta) * matrix @ u + dt * (case.source(x, k * dt) if fault == "early source" else source)
        right[[0, -1]] = case.exact(x[[0, -1]], (k + (fault != "stale boundary")) * dt)
        u = inverse @ right
    return (x,), u


def leapfrog(case, n, n_steps=None, speed=2.0, fault=None):
    x, h = nodes(case, n)
    steps = n_steps or math.ceil(case.t_end * speed / (0.8 * h))
    dt, old = case.t_end / steps, case.exact(x, 0)

    def push(u, t):
        return dt**2 * (speed**2 * np.pad(np.diff(u, 2), 1) / h**2 + case.source(x, t))

    u = old + dt * case.derivative("t")(x, 0) + push(old, 0) * (1.0 if fault == "first step" else 0.5)
    for k in range(1, steps + 1):
        u[[0, -1]] = case.exact(x[[0, -1]], k * dt)
        old, u = u, 2 * u - old + push(u, k * dt)
    return (x,), old


def advect(case, n, n_steps=None, scheme="upwind", speed=0.7):
    """Upwind or Lax-Wendroff, with both ends given."""
    x, h = nodes(case, n)
    steps = n_steps or math.ceil(case.t_end * speed / (0.8 * h))
    dt, u = case.t_end / steps, case.exact(x, 0)
    c = speed * dt / h
    for k in range(steps):
        if scheme == "upwind":
            u[1:] += -c * np.diff(u) + dt * case.source(x[1:], k * dt)
            u[0] = case.exact(x[0], (k + 1) * dt)
        else:
            source = case.source(x[1:-1] - speed * dt / 2, (k + 0.5) * dt)
            u[1:-1] += -c / 2 * (u[2:] - u[:-2]) + c**2 / 2 * np.diff(u, 2) + dt * source
            u[[0, -1]] = case.exact(x[[0, -1]], (k + 1) * dt)
    return (x,), u


def limited(case, n):
    """Periodic finite volumes with the minmod limiter, for u_t + u_x = 0."""
    x = (np.arange(n) + 0.5) / n

    def rate(u, t):
        back, ahead = u - np.roll(u, 1), np.roll(u, -1) - u
        face = u + np.where(back * ahead > 0, np.where(abs(back) < abs(ahead), back, ahead), 0) / 2
        return -(face - np.roll(face, 1)) * n + case.source(x, t)

    return (x,), runge_kutta(rate, case.exact(x, 0), case.t_end, n, order=2)


def spectral(case, n, n_steps=None, order=4, advection=1.0, reaction=lambda u: 0):
    """Fourier collocation for u_t + u u_x = 0.01 u_xx + reaction."""
    x, h = (part if np.isscalar(part) else part[:-1] for part in nodes(case, n))
    k = 2j * np.pi * np.fft.rfftfreq(n, h)

    def rate(u, t):
        slope, curvature = np.fft.irfft(np.fft.rfft(u) * [k, k**2], n)
        return 0.01 * curvature - advection * u * slope + reaction(u) + case.source(x, t)

    steps = n_steps or math.ceil(case.t_end * 4 * n * max(1, n / 64))
    return (x,), runge_kutta(rate, case.exact(x, 0), case.t_end, steps, order)


def split_step(case, n, strength=1.0):
    """Strang splitting for I u_t = -0.05 u_xx + |u|^2 u."""
    x, dt = np.arange(n) / n, case.t_end / (2 * n)
    flight = np.exp(-0.05j * (2 * np.pi * np.fft.fftfreq(n, 1 / n)) ** 2 * dt / 2)
    u = case.exact(x, 0)
    for k in range(2 * n):
        u = np.fft.ifft(flight * np.fft.fft(u))
        u = runge_kutta(lambda v, t, k=k: -1j * (strength * abs(v) ** 2 * v + case.source(x, k * dt + t)), u, dt, 1)
        u = np.fft.ifft(flight * np.fft.fft(u))
    return (x,), u


def robin(case, n, fault=None):
    """-(k u')' = f in flux form, with u' - 2 u given on the left and u on the right."""
    x, h = nodes(case, n)
    k = case.parameters["k"](x[:-1] + h / 2 * (fault != "coefficient at nodes")) / h**2
    matrix = np.diag(np.append(k, 0) + np.append(0, k)) - np.diag(k, 1) - np.diag(k, -1)
    right = case.source(x)
    matrix[[0, -1]] = 0
    matrix[0, :3] = np.array([-1, 1, 0] if fault == "first-order wall" else [-1.5, 2, -0.5]) / h - [2, 0, 0]
    matrix[-1, -1] = 1
    right[0], right[-1] = case.derivative("x")(x[0]) - 2 * case.exact(x[0]), case.exact(x[-1])
    return (x,), np.linalg.solve(matrix, right)


def chebyshev(case, n):
    """Collocation for -u'' = f on (0, 1)."""
    x = (1 - np.cos(np.pi * np.arange(n + 1) / n)) / 2
    weights = (-1.0) ** np.arange(n + 1) * np.r_[2, np.ones(n - 1), 2]
    slope = np.outer(weights, 1 / weights) / (x[:, None] - x + np.eye(n + 1))
    slope -= np.diag(slope.sum(axis=1))
    matrix, right = -slope @ slope, case.source(x)
    matrix[[0, -1]], right[[0, -1]] = np.eye(n + 1)[[0, -1]], case.exact(x[[0, -1]])
    return (x,), np.linalg.solve(matrix, right)


def five_point(case, n, rtol=None, sweeps=None, fault=None):
    """Poisson's equation: solved directly, by conjugate gradients, or by Jacobi sweeps from the exact solution."""
    from scipy import sparse
    from scipy.sparse.linalg import cg, spsolve

    (xs, dx), (ys, dy) = nodes(case, n), nodes(case, n, "y")
    x, y = np.meshgrid(xs, ys, indexing="ij")
    line, eye = sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (n + 1, n + 1)), sparse.identity(n + 1)
    matrix = (
        sparse.kron(line, eye) / dx**2 + sparse.kron(eye, line) / (dx if fault == "dx for dy" else dy) ** 2
    ).tocsr()
    inner, u = np.pad(np.ones((n - 1, n - 1), bool), 1).ravel(), case.exact(x, y).ravel()
    right, matrix = (case.source(x, y).ravel() - matrix @ (u * ~inner))[inner], matrix[inner][:, inner]
    if sweeps is None:
        u[inner] = cg(matrix, right, rtol=rtol)[0] if rtol else spsolve(matrix.tocsc(), right)
    for _ in range(sweeps or 0):
        u[inner] += (right - matrix @ u[inner]) / matrix.diagonal()
    u[1] += (fault == "one node") * 0.3 * dx
    return (x, y), u.reshape(x.shape)


def periodic_poisson(case, n):
    x = np.arange(n) / n
    symbol = (2 * n * np.sin(np.pi * np.fft.rfftfreq(n))) ** 2
    symbol[0] = np.inf
    return (x,), np.fft.irfft(np.fft.rfft(case.source(x)) / symbol, n)


def elements(case, n, degree=1, mesh="regular", neumann=False):
    """-laplacian(u) + u = f in scikit-fem, read at the quadrature points."""
    import skfem
    from skfem.helpers import dot, grad

    grid = skfem.MeshTri.init_tensor(nodes(case, n)[0], nodes(case, n, "y")[0])
    if mesh == "scattered":
        from scipy.spatial import Delaunay

        points, inside = grid.p.copy(), grid.interior_nodes()
        points[:, inside] += np.random.default_rng(n).uniform(-0.4, 0.4, (2, len(inside))) / n
        grid = skfem.MeshTri(points, np.ascontiguousarray(Delaunay(points.T).simplices.T))
    if mesh == "disc":
        grid = skfem.MeshTri.init_circle(round(math.log2(n)) - 1).scaled(0.5).translated((1, -0.5))
    element = skfem.ElementTriP1() if degree == 1 else skfem.ElementTriP2()
    basis = skfem.Basis(grid, element)
    matrix = skfem.BilinearForm(lambda u, v, w: dot(grad(u), grad(v)) + u * v).assemble(basis)
    load = skfem.LinearForm(lambda v, w: case.source(*w.x) * v).assemble(basis)
    if neumann:
        flux = skfem.LinearForm(lambda v, w: dot(np.array([case.derivative(k)(*w.x) for k in "xy"]), w.n) * v)
        u = skfem.solve(matrix, load + flux.assemble(skfem.FacetBasis(grid, element)))
    else:
        u = skfem.solve(*skfem.condense(matrix, load, x=case.exact(*basis.doflocs), D=basis.get_dofs()))
    if degree == 1:
        return tuple(basis.doflocs), u
    return tuple(np.asarray(basis.global_coordinates())), np.asarray(basis.interpolate(u))


def acoustics(case, n, n_steps=None, damping=1.0):
    """p_t + 4 v_x = 0 and v_t + p_x + 0.5 v = 0, periodic and staggered."""
    faces = np.arange(n) / n
    centres = faces + 0.5 / n

    def rate(state, t):
        p, v = state
        sources = case.source["p"](centres, t), case.source["v"](faces, t)
        return np.array([-4 * (np.roll(v, -1) - v) * n, -(p - np.roll(p, 1)) * n - 0.5 * damping * v]) + sources

    start = np.array([case.exact["p"](centres, 0), case.exact["v"](faces, 0)])
    p, v = runge_kutta(rate, start, case.t_end, n_steps or math.ceil(2 * n * case.t_end))
    return {"p": ((centres,), p), "v": ((faces,), v)}


def porous(case, n):
    """u_t = 0.1 (u u_x)_x, periodic: ill-posed wherever u < 0."""
    x, steps = np.arange(n) / n, math.ceil(case.t_end * n * n)
    u = case.exact(x, 0)
    for k in range(steps):
        spread = 0.05 * (np.roll(u, 1) ** 2 - 2 * u**2 + np.roll(u, -1) ** 2) * n * n
        u = u + case.t_end / steps * (spread + case.source(x, k * case.t_end / steps))
    return (x,), u


def godunov(case, n):
    """Cell averages of the inviscid Burgers equation, periodic."""
    x, steps = (np.arange(n) + 0.5) / n, math.ceil(2 * n * case.t_end)
    u, dt = case.exact(x, 0, widths=(1 / n,)), case.t_end / steps
    for k in range(steps):
        flux = np.maximum(np.maximum(u, 0) ** 2, np.minimum(np.roll(u, -1), 0) ** 2) / 2
        u = u + dt * (case.source(x, k * dt) - n * (flux - np.roll(flux, 1)))
    return (x,), u, (1 / n,)
