package pmi

import (
	"io"
	"net"
	"strings"
	"testing"

	"github.com/weft-fabric/weft/internal/testenv/expect"
)

// A script is a launcher that says one text, whatever it is asked, and hangs up.
type script struct {
	net.Conn
	text io.Reader
}

func (s script) Read(b []byte) (int, error) { return s.text.Read(b) }
func (script) Write(b []byte) (int, error)  { return len(b), nil }
func (script) Close() error                 { return nil }

func scripted(t *testing.T, text string) *Client {
	c := New(script{text: strings.NewReader(text)})
	t.Cleanup(func() { expect.OK(t, c.Close()) })
	return c
}

var lookups = map[string]string{
	"cmd=lookup_result rc=0 port=here\n":                  "",
	"cmd=barrier_out\ncmd=lookup_result info=ok port=x\n": "",
	"cmd=lookup_result rc=1 msg=no such name\n":           "refused",
	"cmd=lookup_result info=fail\n":                       "refused",
	"cmd=put_result rc=0\n":                               "in place of lookup_result",
	"HTTP/1.1 400 Bad Request\r\n":                        "not PMI-1",
	"":                                                    "hung up",
}

func TestAnswers(t *testing.T) {
	for text, want := range lookups {
		err := scripted(t, text).Lookup(t.Context(), "name")
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestErrorsQuoteNoValue(t *testing.T) {
	const value = "2-61-000102030405060708090a0b0c0d0e0f"
	for _, start := range []string{"cmd=get_result value=", "cmd=put_result rc=1 msg=bad ", "value="} {
		if err := scripted(t, start+value+"\n").Put(t.Context(), "key", value); err == nil || strings.Contains(err.Error(), "0001") {
			t.Errorf("%q: got %v", start, err)
		}
	}
}

func FuzzAnswers(f *testing.F) {
	for text := range lookups {
		f.Add(text)
	}
	f.Add("cmd=initack\ncmd=set size=3\ncmd=set rank=2\ncmd=set debug=0\ncmd=response_to_init rc=0\ncmd=my_kvsname kvsname=k\n")
	f.Fuzz(func(t *testing.T, text string) {
		c := scripted(t, text)
		if rank, size, err := c.Introduce(t.Context(), 0); err == nil && (rank < 0 || rank >= size) {
			t.Fatalf("rank %d of %d", rank, size)
		}
		if c.Init(t.Context()) == nil && !strings.Contains(text, "my_kvsname") {
			t.Fatal("took another answer for the store's name")
		}
	})
}
