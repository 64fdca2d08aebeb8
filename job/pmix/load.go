//go:build linux && (amd64 || arm64) && !portable

package pmix

import (
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"

	"github.com/ebitengine/purego"

	"github.com/weft-fabric/weft"
	"github.com/weft-fabric/weft/internal/ccall"
)

const soname = "libpmix.so.2"

// load binds the first of the files that loads.
func load(paths ...string) (*library, error) {
	var failures []string
	for _, path := range paths {
		lib, err := bind(path)
		if err == nil {
			return lib, nil
		}
		failures = append(failures, err.Error())
	}
	return nil, fmt.Errorf("the launcher speaks PMIx, but its library cannot be loaded (%s); add the directory of %s to LD_LIBRARY_PATH: %w",
		strings.Join(failures, "; "), soname, weft.ErrNotSupported)
}

func bind(path string) (*library, error) {
	// The plugins of some builds expect to find the library's symbols.
	handle, err := ccall.Open(path, purego.RTLD_NOW|purego.RTLD_GLOBAL)
	if err != nil {
		return nil, err
	}
	lib := new(library)
	for field, f := range reflect.ValueOf(lib).Elem().Fields() {
		name, from := field.Tag.Get("c"), handle
		if !strings.HasPrefix(name, "PMIx_") {
			from = purego.RTLD_DEFAULT // the allocator may have been replaced
		}
		address, err := ccall.Symbol(from, name)
		if err != nil {
			return nil, err
		}
		purego.RegisterFunc(f.Addr().Interface(), address)
	}
	return lib, nil
}

var (
	mappedLibrary = regexp.MustCompile(`(?m) (/(.*/)?libpmix\.so\.2[.\d]*)$`)
	parentID      = regexp.MustCompile(`(?m)^PPid:\s*(\d+)$`)
)

// candidates returns the library of the nearest ancestor that is seen to have one, which is
// the launcher, and then the name to search for. A host often has several, and an older
// client need not understand a newer server.
func candidates() []string {
	for pid, depth := fmt.Sprint(os.Getppid()), 0; depth < 64; depth++ {
		maps, _ := os.ReadFile("/proc/" + pid + "/maps") // another user's are hidden
		if m := mappedLibrary.FindSubmatch(maps); m != nil {
			return []string{string(m[1]), soname}
		}
		status, _ := os.ReadFile("/proc/" + pid + "/status") // the first process has no parent
		m := parentID.FindSubmatch(status)
		if m == nil {
			break
		}
		pid = string(m[1])
	}
	return []string{soname}
}
