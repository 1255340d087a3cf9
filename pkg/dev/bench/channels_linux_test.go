package bench

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	pt "github.com/palyra/palyra/pkg/dev/palyratest"
	"github.com/palyra/palyra/pkg/model/modeltest"
	"github.com/palyra/palyra/pkg/server/channel/ntfytest"
	"github.com/palyra/palyra/pkg/server/channel/telegramtest"
)

// threeChannels adds a webhook, a private topic of the real ntfy and a bot, so that two of them listen.
// It returns a function that waits for the next message to reach all three, and says when it reached the last.
func threeChannels(b *testing.B, h *pt.Home) (arrival func() time.Time) {
	const person = 1
	arrivals := make(chan time.Time, 2)
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { arrivals <- time.Now() }))
	b.Cleanup(hook.Close)
	ntfy, bot := ntfytest.New(b), telegramtest.New(b)
	bot.Start(person)
	for token, args := range map[string][]string{
		"a secret of the webhook": {"webhook", "--url", hook.URL},
		ntfytest.Token:            {"ntfy", "--url", ntfy.URL + "/private"},
		telegramtest.Token:        {"telegram", "--url", bot.URL, "--user", "1"},
	} {
		if r := h.Pipe(token, append([]string{"channels", "add", "--token-stdin"}, args...)...); r.Code != 0 {
			b.Fatal(r)
		}
	}
	phone := ntfy.Subscribe("private")
	go func() {
		for {
			select {
			case <-phone:
				arrivals <- time.Now()
			case <-b.Context().Done():
				return
			}
		}
	}()
	read := 0
	return func() time.Time {
		read++
		pt.Eventually(b, "the message", func() bool { return len(arrivals) == 2 && len(bot.Messages(person)) == read })
		return slices.MaxFunc([]time.Time{<-arrivals, <-arrivals, bot.Messages(person)[read-1].Arrived}, time.Time.Compare)
	}
}

// The time is from when the model is asked for its answer, which is before the run's end, until the last service has it.
func BenchmarkARoutinesAnswerReachesThreeChannels100ms(b *testing.B) {
	const samples = 15 // within the burst that ntfy is allowed
	asked := make(chan time.Time, 1)
	h, _ := pt.WithModel(b, func(modeltest.Request) modeltest.Turn {
		asked <- time.Now()
		return pt.Say("The **lamp** is lit.")
	})
	arrival := threeChannels(b, h)
	h.OK("cron", "add", "--name", "lamp", "--cron", "@yearly", "Report")
	var all []time.Duration
	for b.Loop() {
		for range samples {
			h.OK("cron", "run", "lamp", "--detach")
			all = append(all, arrival().Sub(<-asked))
			time.Sleep(time.Second) // Telegram's rate limit
		}
	}
	b.ReportMetric(median(all), "median-ms")
	b.ReportMetric(float64(slices.Max(all).Microseconds())/1000, "worst-ms")
	b.ReportMetric(0, "ns/op")
}

// A minute has a whole poll of Telegram, and a keep-alive of ntfy.
func BenchmarkIdleWithThreeChannelsUnder1PercentOfACore(b *testing.B) {
	h, _ := pt.WithModel(b, modeltest.ByStep(pt.Say("Lit.")))
	arrival := threeChannels(b, h)
	h.OK("cron", "add", "--name", "lamp", "--cron", "@yearly", "Report")
	h.OK("cron", "run", "lamp")
	arrival()
	used := func() time.Duration {
		var t unix.Timespec
		if err := unix.ClockGettime(int32(^h.PID()<<3|2), &t); err != nil { // that process's CPU clock
			b.Fatal(err)
		}
		return time.Duration(t.Nano())
	}
	before := used()
	for b.Loop() {
		time.Sleep(time.Minute)
	}
	b.ReportMetric(100*(used()-before).Seconds()/b.Elapsed().Seconds(), "%-of-a-core")
	b.ReportMetric(0, "ns/op")
}
