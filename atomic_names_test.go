package weft_test

import (
	"math/bits"
	"strings"
	"testing"

	"github.com/weft-fabric/weft"
)

func wantDatatype[T weft.Number](t *testing.T, want weft.Datatype) {
	t.Helper()
	one := make([]T, 1)
	if got := weft.DatatypeOf[T](); got != want || got.Size() != len(weft.Bytes(one)) {
		t.Errorf("%T is %v of %d bytes, want %v of %d", one[0], got, got.Size(), want, len(weft.Bytes(one)))
	}
}

func TestDatatypeOf(t *testing.T) {
	type celsius float32
	word, unsignedWord := weft.Int64, weft.Uint64
	if bits.UintSize == 32 {
		word, unsignedWord = weft.Int32, weft.Uint32
	}
	wantDatatype[int8](t, weft.Int8)
	wantDatatype[uint8](t, weft.Uint8)
	wantDatatype[int16](t, weft.Int16)
	wantDatatype[uint16](t, weft.Uint16)
	wantDatatype[int32](t, weft.Int32)
	wantDatatype[uint32](t, weft.Uint32)
	wantDatatype[int64](t, weft.Int64)
	wantDatatype[uint64](t, weft.Uint64)
	wantDatatype[int](t, word)
	wantDatatype[uint](t, unsignedWord)
	wantDatatype[uintptr](t, unsignedWord)
	wantDatatype[float32](t, weft.Float32)
	wantDatatype[celsius](t, weft.Float32)
	wantDatatype[float64](t, weft.Float64)
	wantDatatype[complex64](t, weft.Complex64)
	wantDatatype[complex128](t, weft.Complex128)
}

func TestUnknownDatatypeHasNoSize(t *testing.T) {
	for _, typ := range []weft.Datatype{weft.Complex128 + 1, 255, 256 + weft.Int64} {
		if size := typ.Size(); size != 0 {
			t.Errorf("%v has %d bytes", typ, size)
		}
	}
}

func TestAtomicValuesAreLibfabrics(t *testing.T) {
	const (
		ops = "MIN MAX SUM PROD LOR LAND BOR BAND LXOR BXOR ATOMIC_READ ATOMIC_WRITE " +
			"CSWAP CSWAP_NE CSWAP_LE CSWAP_LT CSWAP_GE CSWAP_GT MSWAP DIFF"
		types = "INT8 UINT8 INT16 UINT16 INT32 UINT32 INT64 UINT64 FLOAT DOUBLE FLOAT_COMPLEX DOUBLE_COMPLEX"
	)
	for value, name := range strings.Fields(ops) {
		if got := weft.AtomicOp(value).String(); got != "FI_"+name {
			t.Errorf("operation %d is %s, want FI_%s", value, got, name)
		}
	}
	for value, name := range strings.Fields(types) {
		if got := weft.Datatype(value).String(); got != "FI_"+name {
			t.Errorf("datatype %d is %s, want FI_%s", value, got, name)
		}
	}
}
