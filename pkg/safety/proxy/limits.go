package proxy

// MaxConnections is how many connections one sandboxed command may have open through the proxy. More are refused.
const MaxConnections = 512
