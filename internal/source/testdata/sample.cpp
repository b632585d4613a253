#include <cstdio> // PROSE
namespace shapes {
constexpr int unplaced_constant() { return 1'000; }
template <class T> struct Box final {
    T a, b;
    explicit Box(T v) : a{v}, b(v) {}
    ~Box() noexcept(true) {}
    auto hit_trailing() const & -> decltype(a) { return a; }
    bool operator()(int) const { return true; }
    void miss_method() {}
    const char *hit_outside();
};
template <class T> const char *Box<T>::hit_outside() { return R"x(" // kept })x"; }
}
int main() { shapes::Box<int> box(shapes::unplaced_constant()); std::printf("%d %s %d\n", box.hit_trailing(), box.hit_outside(), box(1)); }
