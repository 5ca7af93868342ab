package dev.berth.ledger;

/** The first attempt has its job's id. The second has ID@2, which no job can have, and so on. */
public final class AttemptIds {
  private AttemptIds() {}

  public static String of(String job, int number) {
    return number == 1 ? job : job + "@" + number;
  }

  public static String jobOf(String id) {
    int mark = id.indexOf('@');
    return mark < 0 ? id : id.substring(0, mark);
  }

  static int numberOf(String id) {
    String digits = id.substring(id.indexOf('@') + 1);
    return id.contains("@") && digits.matches("\\d{1,9}") ? Integer.parseInt(digits) : 1;
  }
}
