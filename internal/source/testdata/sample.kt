/* PROSE /* PROSE */ */
const val LIMIT = 3
fun hit_expression(a: Int) = -a // PROSE
inline fun <T> List<T>.hit_extension(f: (T) -> Unit = {}): Int where T : Any {
    forEach(f)
    return size
}
interface Shape { fun miss_area(): Int
    fun hit_default() = "${"}"} // kept" }
suspend fun miss_function() {}
fun main() {
    fun hit_nested(): Int = when (LIMIT) {
        3 -> 1
        else -> 2
    }
    println("" + hit_expression(1) + listOf(1).hit_extension() + hit_nested() + object : Shape { override fun miss_area() = 1 }.hit_default())
}
