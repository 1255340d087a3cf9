package devserver

// MaxPorts is how many of one job's ports are offered on the user's loopback, lowest first.
const MaxPorts = 16
