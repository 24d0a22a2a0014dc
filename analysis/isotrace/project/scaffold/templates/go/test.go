// Constant-time tests. Check them with:
//
//	<< command >>
package ct

import (
	"testing"

	"<< package >>"
)

// Replace this with a call into your own code. To see a leak, return string(a) == string(b).
func tagsEqual(a, b []byte) bool {
	var difference byte
	for i := range a {
		difference |= a[i] ^ b[i]
	}
	return difference == 0
}

func TestComparingTags(t *testing.T) {
	tag, guess := []byte{31: 7}, []byte{31: 1}
	isotrace.Classify(tag)
	// Until the result is declassified, the test's own branch would be a leak.
	if isotrace.Declassified(tagsEqual(tag, guess)) {
		t.Error("different tags are equal")
	}
}
