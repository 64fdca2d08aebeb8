package weftprom

import (
	"testing"

	"github.com/weft-fabric/weft/internal/compat"
)

func TestRecordOfAPI(t *testing.T) { compat.CheckAPI(t, "./...") }
