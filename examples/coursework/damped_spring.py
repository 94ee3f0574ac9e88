# A mass on a damped spring, by the midpoint method.
import matplotlib.pyplot as plt
import numpy as np

m = 0.5  # kg
k = 8.0  # N/m
c = 0.2  # kg/s
dt = 0.01
t_max = 5.0


def acceleration(x, v):
    return (-k * x - c * v) / m


def energy(x, v):
    return 0.5 * m * v**2 + 0.5 * k * x**2


x0 = float(input("Initial displacement (m): "))

N = round(t_max / dt)
t = np.zeros(N + 1)
x = np.zeros(N + 1)
v = np.zeros(N + 1)
x[0] = x0

for i in range(N):
    x_half = x[i] + 0.5 * dt * v[i]
    v_half = v[i] + 0.5 * dt * acceleration(x[i], v[i])
    x[i + 1] = x[i] + dt * v_half
    v[i + 1] = v[i] + dt * acceleration(x_half, v_half)
    t[i + 1] = t[i] + dt

print(f"Energy left: {100 * energy(x[-1], v[-1]) / energy(x[0], v[0]):.1f}%")

plt.plot(t, x)
plt.xlabel("t (s)")
plt.ylabel("x (m)")
plt.savefig("damped_spring.png")
plt.show()
