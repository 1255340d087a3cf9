package client

import "net/http"

// Through returns a client whose every request goes to a transport, which must
// reach the daemon and add the token. It reads neither the home nor the environment.
func Through(transport http.RoundTripper) *Client {
	return &Client{base: "http://localhost", transport: new(http.Transport), http: &http.Client{Transport: transport}}
}
