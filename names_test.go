package weft_test

import (
	"encoding"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/weft-fabric/weft"
)

type namedValue interface {
	fmt.Stringer
	encoding.TextMarshaler
	encoding.TextUnmarshaler
}

func TestNamesAreReadAsTypedAndPrintedAsLibfabricDoes(t *testing.T) {
	for _, c := range []struct {
		v           namedValue
		typed, want string
	}{
		{new(weft.Caps), " tagged | Fi_Msg, directed-recv  transmit", "FI_MSG|FI_TAGGED|FI_SEND|FI_DIRECTED_RECV"},
		{new(weft.Caps), "0x83", "0x1|FI_MSG|0x80"},
		{new(weft.CapMsg), " ", "none"},
		{new(weft.Flags), "silent,inject,completion", "FI_COMPLETION|FI_INJECT|WEFT_SILENT"},
		{new(weft.Mode), "context context2", "FI_CONTEXT2|FI_CONTEXT"},
		{new(weft.MRMode), "local|mr_prov_key", "FI_MR_LOCAL|FI_MR_PROV_KEY"},
		{new(weft.Order), "sas|rma_waw", "FI_ORDER_SAS|FI_ORDER_RMA_WAW"},
		{new(weft.EndpointType), " Rdm ", "FI_EP_RDM"},
		{new(weft.EndpointType), "ep_msg", "FI_EP_MSG"},
		{new(weft.RDM), "unspec", "FI_EP_UNSPEC"},
		{new(weft.AddrFormat), "sockaddr_in6", "FI_SOCKADDR_IN6"},
		{new(weft.Protocol), "0x19", "FI_PROTO_XNET"},
		{new(weft.Protocol), "0x80000099", "0x80000099"},
		{new(weft.Threading), "domain", "FI_THREAD_DOMAIN"},
		{new(weft.Progress), "manual", "FI_PROGRESS_MANUAL"},
		{new(weft.ResourceMgmt), "enabled", "FI_RM_ENABLED"},
		{new(weft.AVType), "map", "FI_AV_MAP"},
	} {
		for _, text := range []string{c.typed, c.want} {
			err := c.v.UnmarshalText([]byte(text))
			if marshaled, _ := c.v.MarshalText(); err != nil || c.v.String() != c.want || string(marshaled) != c.want {
				t.Errorf("%T: %q reads as %v and marshals as %s, %v; want %s", c.v, text, c.v, marshaled, err, c.want)
			}
		}
	}
}

func TestBadNameIsRefusedAndChangesNothing(t *testing.T) {
	for text, want := range map[string]string{
		"stream":      `unknown endpoint type "stream" (known: FI_EP_UNSPEC, FI_EP_MSG, FI_EP_DGRAM, FI_EP_RDM)`,
		"msg|dgram":   "more than one endpoint type",
		"0x100000001": "unknown endpoint type",
	} {
		typ := weft.RDM
		err := typ.UnmarshalText([]byte(text))
		if !errors.Is(err, weft.ErrInvalid) || !strings.Contains(err.Error(), want) || typ != weft.RDM {
			t.Errorf("%q reads as %v, %v; want ErrInvalid with %q", text, typ, err, want)
		}
	}
}
