package canvas

import (
	"crypto/sha256"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

func TestALinkExpires(t *testing.T) {
	s := &Store{Digest: func(data []byte) ([32]byte, error) { return sha256.Sum256(data), nil }}
	until := time.Now().Add(-time.Second).Truncate(time.Second)
	ticket, _ := s.ticket("A", until)
	if !s.expiry("A", ticket).Equal(until) || !s.expiry("B", ticket).IsZero() || !s.expiry("A", "9"+ticket).IsZero() {
		t.Error("a ticket is not bound to its canvas and its time")
	}
	mux, response := http.NewServeMux(), httptest.NewRecorder()
	mux.Handle(Pattern, s)
	if mux.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/canvas/A/"+ticket+"/", nil)); response.Code != http.StatusForbidden {
		t.Errorf("an expired link got %d", response.Code)
	}
}
