//go:build linux && (amd64 || arm64) && !portable

package standin

import "github.com/ebitengine/purego"

const supported = true

func open(path string) error {
	handle, err := purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return err
	}
	purego.RegisterLibFunc(&controls.fail, handle, "standinFail")
	purego.RegisterLibFunc(&controls.calls, handle, "standinCalls")
	purego.RegisterLibFunc(&controls.held, handle, "standinHeld")
	purego.RegisterLibFunc(&controls.settle, handle, "standinSettle")
	return nil
}
