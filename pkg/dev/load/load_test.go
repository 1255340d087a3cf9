// Package load puts the real daemon under many runs at once, many in a row, and
// large ones. The tests are small and check what is delivered and what is left
// behind. The benchmarks do the same at full size, and also measure.
package load

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/palyra/palyra/pkg/client"
	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
)

func TestMain(m *testing.M) { pt.Main(m) }

// daemon is a running daemon whose model is a script.
type daemon struct {
	*pt.Home
	tb     testing.TB
	client *client.Client
	token  string
}

func start(tb testing.TB, script modeltest.Script) *daemon {
	h, _ := pt.WithModel(tb, script)
	return &daemon{Home: h, tb: tb, client: h.Client(), token: h.OK("daemon", "token")}
}

// metrics returns the series that the daemon reports.
func (d *daemon) metrics() map[string]float64 {
	d.tb.Helper()
	request, err := http.NewRequestWithContext(d.tb.Context(), http.MethodGet, d.client.URL()+"/metrics", nil)
	check(d.tb, err)
	request.Header.Set("Authorization", "Bearer "+d.token)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	check(d.tb, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(d.tb, err)
	series := map[string]float64{}
	for line := range strings.Lines(string(body)) {
		if name, value, _ := strings.Cut(strings.TrimSpace(line), " "); name != "#" {
			series[name], _ = strconv.ParseFloat(value, 64)
		}
	}
	if series["go_goroutines"] == 0 {
		d.tb.Fatalf("the metrics are %q", body)
	}
	return series
}

// peakMiB returns the most memory that the daemon has had resident.
func (d *daemon) peakMiB() float64 {
	_, value, found := strings.Cut(d.Read(fmt.Sprintf("/proc/%d/status", d.PID())), "VmHWM:")
	pt.Need(d.tb, found, "Linux's /proc")
	var kib float64
	_, err := fmt.Sscan(value, &kib)
	check(d.tb, err)
	return kib / 1024
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func ms(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
