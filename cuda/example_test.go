package cuda_test

import (
	"fmt"
	"log"

	"github.com/weft-fabric/weft/cuda"
)

func ExampleAlloc() {
	b, err := cuda.Alloc(0, 1<<20)
	if err != nil {
		log.Fatal(err) // says whether the library, the driver or a device is missing
	}
	if err := cuda.CopyToDevice(b.Slice(0, 5), []byte("hello")); err != nil {
		log.Fatal(err)
	}
	fmt.Println(b)
	if err := cuda.Free(b); err != nil {
		log.Fatal(err)
	}
}
