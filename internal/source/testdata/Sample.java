/** PROSE */
public class Sample {
    static final int LIMIT = 3; // PROSE
    enum Sign { PLUS(1) { int hit_constant() { return 1; } }; Sign(int a) {} abstract int hit_constant(); }
    record Pair(int a) { Pair { assert a > 0; } }
    Sample() { this(1); }
    Sample(int a) { super(); }

    @SuppressWarnings({"unused"})
    static <T> java.util.List<T> hit_generic(T a) throws Exception, Error {
        if (a == null) { return null; } else if (LIMIT < 0) { return null; }
        new Object() { char hit_anonymous() { return '}'; } }.hit_anonymous();
        return java.util.List.of(a);
    }
    int[] miss_method() { return null; }
    public static void main(String[] args) throws Exception {
        new Sample();
        System.out.println(hit_generic("""
            // kept""") + " " + Sign.PLUS.hit_constant() + new Pair(1));
    }
}
